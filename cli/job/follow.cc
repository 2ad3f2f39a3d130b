#include "cli/job/follow.h"

#include "common/console.h"
#include "coordinator/run/status_follower.h"

namespace drover {

absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& is_done) {
  for (StatusFollower follower(run);; SleepFor(0.5)) {
    absl::StatusOr<RunStatus> status = follower.Poll();
    if (status.ok() && !is_done(*status) && IsLive(*status)) continue;
    ClearProgress();
    return status;
  }
}

}  // namespace drover
