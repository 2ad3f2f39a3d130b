#pragma once

#include "common/job/job_file.h"
#include "coordinator/resume/resume.h"
#include "dataloader/dataset.h"

namespace drover {

// Fills in all that the user left to a preset, a source model, a teacher or the data, and checks
// that the values fit together and fit the data. What depends on the workers' hardware stays
// `auto`. Once `run` has its own copy of another model, the original is no longer needed. For a
// mere plan, `data` and `run` may be null.
absl::StatusOr<ModelsToPin> ResolveJob(JobFile& file, const Dataset* data, const RunDir* run);

}  // namespace drover
