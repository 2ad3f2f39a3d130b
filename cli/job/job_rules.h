#pragma once

#include "common/job/job_file.h"
#include "dataloader/dataset.h"

namespace drover {

// Checks that the values of a resolved job fit together, and fit `data` unless that is null.
absl::Status CheckJobRules(const JobFile& file, const Dataset* data);

}  // namespace drover
