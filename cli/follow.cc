#include "cli/follow.h"

#include <algorithm>

#include "common/console.h"
#include "common/stopwatch.h"

namespace drover {

absl::StatusOr<RunStatus> FollowRun(const RunDir& run,
                                    const std::function<bool(const RunStatus&)>& look) {
  constexpr double kShortestPause = 1.5;
  constexpr double kLongestPause = 30;
  int64_t beat = LastWrittenStatus(run).beat();
  ASSIGN_OR_RETURN(RunStatus status, ReadStatus(run));
  double pause = kShortestPause;
  for (Stopwatch unchanged; !look(status) && IsLive(status);) {
    SleepFor(0.5);
    RunStatus written = LastWrittenStatus(run);
    const bool changed = std::exchange(beat, written.beat()) != written.beat();
    if (!changed && unchanged.seconds() < pause) continue;
    unchanged.Lap();
    pause = changed ? kShortestPause : std::min(2 * pause, kLongestPause);
    // A coordinator that writes is alive, and needs no second opinion.
    ASSIGN_OR_RETURN(status, changed && IsLive(written) ? std::move(written) : ReadStatus(run));
  }
  ClearProgress();
  return status;
}

}  // namespace drover
