#pragma once

#include <functional>

#include "common/stopwatch.h"
#include "coordinator/run_status.h"

namespace drover {

// Shows `look` the run's status about twice a second, until it returns true or the run has ended.
// Returns the last one. Slurm is asked less and less often while nothing changes.
absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& look);

// Notices a run that counts as live only because its Slurm job is, with no coordinator writing.
class Desertion {
 public:
  bool IsShownBy(const RunStatus& status) {
    const bool beating = std::exchange(beat_, status.beat()) != status.beat();
    if (beating || status.state() == state::kQueued || status.state() == state::kStarting) {
      unchanged_.Lap();
    }
    return unchanged_.seconds() > 90;
  }

 private:
  int64_t beat_ = 0;
  Stopwatch unchanged_;
};

}  // namespace drover
