#pragma once

#include "common/job_file.h"

namespace drover {

// Checks all that can be known before a worker starts, says what will run, and trains. With
// `workers` of 0 there is one for each GPU, or else one that uses every core.
absl::Status RunJob(JobFile file, const Path& run_dir, int workers);

}  // namespace drover
