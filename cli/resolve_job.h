#pragma once

#include "common/job_file.h"
#include "dataloader/dataset.h"

namespace drover {

// Fills in all that the user left to a preset, a source model or the data, and checks that the
// values fit together and fit the data. What depends on the workers' hardware stays `auto`.
absl::Status ResolveJob(JobFile& file, const Dataset& data);

}  // namespace drover
