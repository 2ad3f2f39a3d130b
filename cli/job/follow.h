#pragma once

#include <functional>

#include "common/clock.h"
#include "coordinator/run/run_status.h"

namespace drover {

// Shows `look` the run's status about twice a second, until it returns true or the run has ended.
// Returns the last one. Slurm is asked less and less often while nothing changes.
absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& look);

// Notices a run that counts as live because its Slurm job or its coordinator's process is there,
// while nothing writes its status.
class StaleRunDetector {
 public:
  explicit StaleRunDetector(double seconds = 90) : seconds_(seconds) {}

  bool IsShownBy(const RunStatus& status) {
    const bool beating = std::exchange(beat_, status.beat()) != status.beat();
    const bool before_coordinator = status.state() == state::kStarting && status.pid() == 0;
    if (beating || status.state() == state::kQueued || before_coordinator) unchanged_.Lap();
    return unchanged_.seconds() > seconds_;
  }

 private:
  double seconds_;
  int64_t beat_ = 0;
  Stopwatch unchanged_;
};

}  // namespace drover
