#pragma once

#include "coordinator/resume.h"

namespace drover {

// Resolves the job, checks it and its data as far as any machine can, and says what will run.
// Writes nothing.
absl::StatusOr<RunRequest> CheckJob(JobFile file, const Path& run_dir);

}  // namespace drover
