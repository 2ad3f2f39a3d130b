// What a job may change in a run that has a checkpoint.
#pragma once

#include <string>
#include <vector>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/job/job_file.h"

namespace drover {

// Checks that the resolved `file` may continue from `saved`, and returns what it changes.
//
// The data, the model, the objective, the distillation, the optimizer's name, the seed and the
// steps already taken are fixed. The rest, such as the workers, the learning rate and the steps to
// come, may change, if there is a step left that the change would act on.
absl::StatusOr<std::vector<KeyChange>> CheckResume(const CheckpointManifest& saved,
                                                   const JobFile& file,
                                                   const std::string& data_fingerprint);

// Gives `job` the schedule.restarts of `earlier`, the run's job until now, and one more if its
// learning rate had run out at `saved`.
void AddScheduleRestarts(const CheckpointManifest& saved, const Job& earlier, Job& job);

}  // namespace drover
