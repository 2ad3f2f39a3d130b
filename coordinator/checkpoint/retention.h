// The retention policy: which of a run's checkpoints are pruned after a save, and which are kept
// for good. A checkpoint is pruned if CheckpointsToRemove lists it and IsKept is false for it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/job/job.pb.h"
#include "common/run_dir.h"

namespace drover {

// Returns the checkpoints that the job's settings no longer need, out of those at `steps`, which
// must be in increasing order. The newest checkpoint.keep stay. With checkpoint.keep_older, so do
// each phase's last checkpoint and one for each doubling of age. Applied after every save, this
// leaves a number of checkpoints that grows with the logarithm of the step count. Those among which
// evaluation.keep_best chooses all stay.
std::vector<int64_t> CheckpointsToRemove(const Job& job, std::span<const int64_t> steps);

// Returns whether the checkpoint of `step` must never be pruned: it has a keep mark, is the last of
// a finished job, is a rollback's target, or holds files that the user added. A checkpoint whose
// manifest cannot be read is kept too, because it might be the last of its job.
absl::StatusOr<bool> IsKept(const RunDir& run, int64_t step);

// A keep mark is an empty file in the run's keep/ folder that protects one checkpoint from pruning,
// such as one that `drover save` asked for. Marking a checkpoint twice is not an error.
absl::Status MarkAsKept(const RunDir& run, int64_t step);
absl::Status RemoveKeepMark(const RunDir& run, int64_t step);
bool HasKeepMark(const RunDir& run, int64_t step);

}  // namespace drover
