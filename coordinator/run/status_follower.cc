#include "coordinator/run/status_follower.h"

#include <algorithm>
#include <utility>

namespace drover {
namespace {

// Seconds between two calls of ReadStatus while status.json stays the same.
constexpr double kShortestPause = 1.5;
constexpr double kLongestPause = 30;

constexpr double kMomentSeconds = 10;

}  // namespace

absl::StatusOr<RunStatus> StatusFollower::Poll() {
  RunStatus written = LastWrittenStatus(run_);
  const double before = std::exchange(written_at_, written.written_at());
  const bool changed = !status_ || before != written_at_;
  if (!changed && unchanged_.seconds() < pause_) return *status_;

  const bool costly =
      run_.submissions().size() > 0 || (status_ && status_->state() == state::kLost);
  pause_ = changed || !costly ? kShortestPause : std::min(2 * pause_, kLongestPause);
  // A coordinator that has written since we looked a moment ago needs no second opinion.
  const bool beating = status_ && changed && IsLive(written) &&
                       written_at_ - before < kMomentSeconds &&
                       unchanged_.seconds() < kMomentSeconds;
  absl::StatusOr<RunStatus> read = beating ? written : ReadStatus(run_);
  unchanged_.Lap();
  if (!read.ok() && !status_) return read;
  if (read.ok()) status_ = *std::move(read);  // Or else Slurm is away, and the last one stands.
  return *status_;
}

}  // namespace drover
