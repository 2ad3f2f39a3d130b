// Checkpoints that are never pruned: the last of a job that finished, a rollback's target, and
// those that have a mark in the run's keep/, such as one that `drover save` asked for.
#pragma once

#include <cstdint>

#include "common/run_dir.h"

namespace drover {

absl::Status MarkAsKept(const RunDir& run, int64_t step);
absl::Status RemoveKeepMark(const RunDir& run, int64_t step);
bool HasKeepMark(const RunDir& run, int64_t step);

// Also true of one whose manifest cannot be read, which might be the last of its job.
absl::StatusOr<bool> IsKept(const RunDir& run, int64_t step);

}  // namespace drover
