#pragma once

#include <functional>

#include "coordinator/run_status.h"

namespace drover {

// Shows `look` the run's status about twice a second, until it returns true or the run has ended.
// Returns the last one. Slurm is asked less and less often while nothing changes.
absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& look);

}  // namespace drover
