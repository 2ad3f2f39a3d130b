#pragma once

#include "coordinator/resume/overrides.h"
#include "coordinator/resume/resume.h"

namespace drover {

// The job that a command asks for in `run_dir`, where earlier overrides hold. Refuses a folder that
// holds something other than a run.
absl::StatusOr<MergedJob> JobInForce(JobFile file, const Path& run_dir,
                                     Sender sender = Sender::kUser);

// Resolves the job, checks it and its data as far as any machine can, and says what will run.
// Writes nothing.
absl::StatusOr<RunRequest> CheckJob(MergedJob merged, const Path& run_dir);

// Makes all that this process and its children write no more readable than the request's data and
// source models.
void RestrictRunToReadersOfSources(const RunRequest& request);

}  // namespace drover
