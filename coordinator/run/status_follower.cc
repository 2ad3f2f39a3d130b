#include "coordinator/run/status_follower.h"

#include <algorithm>
#include <utility>

#include "coordinator/run/worker_list.h"

namespace drover {
namespace {

// The bounds on the seconds between two calls of ReadStatus while status.json stays the same.
constexpr double kMinPauseSeconds = 1.5;
constexpr double kMaxPauseSeconds = 30;

// Two polls, or two writes of status.json, count as close together if they are within this time.
constexpr double kRecentSeconds = 10;

}  // namespace

absl::StatusOr<RunStatus> StatusFollower::Poll() {
  RunStatus written = LastWrittenStatus(run_);
  const double before = std::exchange(written_at_, written.written_at());
  const bool changed = !status_ || before != written_at_;
  if (!changed && since_refresh_.seconds() < pause_) return *status_;

  // ReadStatus is costly if it queries Slurm, or waits in vain for a lost coordinator to write.
  const bool costly =
      run_.submissions().size() > 0 || (status_ && status_->state() == state::kLost);
  pause_ = changed || !costly ? kMinPauseSeconds : std::min(2 * pause_, kMaxPauseSeconds);
  // A coordinator that has written since a recent poll is alive, so ReadStatus's checks are
  // skipped.
  const bool is_writing = status_ && changed && IsLive(written) &&
                          written_at_ - before < kRecentSeconds &&
                          since_refresh_.seconds() < kRecentSeconds;
  absl::StatusOr<RunStatus> read =
      is_writing ? WithAllWorkers(run_, std::move(written)) : ReadStatus(run_);
  since_refresh_.Lap();
  if (!read.ok() && !status_) return read;
  // An error usually means that Slurm is unreachable for now, so the last status is kept.
  if (read.ok()) status_ = *std::move(read);
  return *status_;
}

}  // namespace drover
