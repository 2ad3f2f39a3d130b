#include "coordinator/watchdog/allocation.h"

#include <algorithm>
#include <utility>

#include "common/console.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"
#include "coordinator/run/submissions.h"

namespace drover {
namespace {

// The time limit is read again at this interval, because it can be changed while the job runs.
constexpr double kMaxQuerySeconds = 300;

// Continue pauses a second longer before each try, so its tries span five minutes.
constexpr int kMaxContinueTries = 25;

}  // namespace

bool Allocation::IsNearlyOver() {
  if (!job_ || since_query_.seconds() < query_interval_) return false;
  const std::optional<slurm::JobInfo> info = slurm_.DescribeJob(job_->id).value_or(std::nullopt);
  // An interval below the maximum means that this query was timed for the start of the margin. If
  // Slurm then does not answer, assume that the margin has begun.
  const bool was_due = query_interval_ > 0 && query_interval_ < kMaxQuerySeconds;
  double seconds_to_margin = was_due && !info ? 0 : kMaxQuerySeconds;
  if (info && info->seconds_left) {
    seconds_to_margin = static_cast<double>(*info->seconds_left) - margin_seconds_;
  }
  since_query_.Lap();
  query_interval_ = std::min(seconds_to_margin, kMaxQuerySeconds);
  if (seconds_to_margin > 0) return false;
  SayLine("the time limit is near");
  return true;
}

absl::Status Allocation::Continue() {
  absl::Status status;
  for (int tries = 0; job_ && !next_job_decided_ && tries < kMaxContinueTries; ++tries) {
    clock_.Sleep(tries);
    const absl::StatusOr<std::optional<slurm::JobInfo>> info = slurm_.DescribeJob(job_->id);
    status = info.ok() && *info ? ContinueFrom(**info) : info.status();
  }
  if (status.ok()) return status;
  return Failure("the run cannot go on by itself: %s. Submit it again.", status.message());
}

void Allocation::ContinueIfEnding() {
  if (!job_ || std::exchange(checked_if_ending_, true)) return;
  const std::optional<slurm::JobInfo> info = slurm_.DescribeJob(job_->id).value_or(std::nullopt);
  if (info && info->state != "RUNNING") PrintAndGetExitCode(Continue());
}

absl::Status Allocation::Release() {
  return job_ && !requeued_ ? slurm_.Cancel(job_->id) : absl::OkStatus();
}

absl::Status Allocation::ContinueFrom(const slurm::JobInfo& info) {
  const int64_t step = LastWrittenStatus(run_).saved_step();
  const auto settle = [&](const char* kind, const std::string& message) {
    next_job_decided_ = true;
    SayEvent(run_, kind, step, absl::StrFormat("job %s %s", info.run.id, message));
    return absl::OkStatus();
  };
  if (IsStopRequested(run_, series_)) return settle("job_end", "ends, as `drover stop` requested");
  requeued_ = info.run != job_ || info.is_pending();
  if (requeued_) return settle("requeue", "has been requeued");
  if (info.state != "RUNNING" && !info.preempted && info.reason != "TimeLimit") {
    return settle("job_end", "was cancelled, and is not requeued");
  }
  if (info.may_requeue) {
    absl::Status requeued = slurm_.Requeue(info.run.id);
    requeued_ = requeued.ok();
    if (requeued_) return settle("requeue", "is requeued");
    // A requeue sends SIGTERM to the job's processes, which may have killed scontrol after it had
    // succeeded. So if the job's state has changed, return the error and let Continue look again.
    ASSIGN_OR_RETURN(const std::optional<slurm::JobInfo> now, slurm_.DescribeJob(info.run.id));
    if (now && (now->run != job_ || now->state != info.state)) return requeued;
  }
  if (!Exists(BatchScriptOf(run_))) {
    return settle("job_end", "may not be requeued. Submit it again, or use `drover submit`.");
  }
  ASSIGN_OR_RETURN(const std::string next,
                   SubmitRun(run_, run_.submissions().size(), series_,
                             {"--dependency=afterany:" + info.run.id}, slurm_));
  return settle("requeue", "may not be requeued, so job " + next + " follows it");
}

}  // namespace drover
