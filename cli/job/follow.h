// Waiting on a live run, for the commands that control one or show its status.
#pragma once

#include <functional>
#include <utility>

#include "common/clock.h"
#include "coordinator/run/run_status.h"

namespace drover {

// Calls `is_done` with the run's status about twice a second, until it returns true or the run has
// ended. Returns the last status. Slurm is queried less and less often while nothing changes.
absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& is_done);

// Detects a run that counts as live, because its Slurm job or its coordinator's process still
// exists, although nothing rewrites its status.
class StaleRunDetector {
 public:
  explicit StaleRunDetector(double seconds = 90) : seconds_(seconds) {}

  // Returns whether status.json has gone unchanged for the constructor's `seconds`. Call it with
  // each polled status. Time before a coordinator has started, as in the queue, does not count.
  bool IsStale(const RunStatus& status) {
    const bool was_rewritten = std::exchange(beat_, status.beat()) != status.beat();
    const bool before_coordinator = status.state() == state::kStarting && status.pid() == 0;
    if (was_rewritten || status.state() == state::kQueued || before_coordinator) unchanged_.Lap();
    return unchanged_.seconds() > seconds_;
  }

 private:
  double seconds_;
  int64_t beat_ = 0;
  Stopwatch unchanged_;
};

}  // namespace drover
