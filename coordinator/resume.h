#pragma once

#include <string>
#include <vector>

#include "artifacts/checkpoint.pb.h"
#include "common/job_file.h"

namespace drover {

// Checks that the resolved `file` may continue from `saved`, and describes what it changes.
//
// The data, the model, the objective, the optimizer's name, the seed and the steps already taken
// are fixed. The rest, such as the workers, the learning rate and the steps to come, may change.
absl::StatusOr<std::vector<std::string>> CheckResume(const CheckpointManifest& saved,
                                                     const JobFile& file,
                                                     const std::string& data_fingerprint);

}  // namespace drover
