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

constexpr double kSecondsBetweenQuestions = 300;  // A limit can be changed while the job runs.
constexpr int kMostTries = 25;  // With pauses that grow by a second, five minutes.

}  // namespace

bool Allocation::IsNearlyOver() {
  if (!job_ || since_asked_.seconds() < next_question_) return false;
  const std::optional<slurm::JobInfo> info = SlurmClient().DescribeJob(job_->id).value_or(std::nullopt);
  // If Slurm does not answer just when the margin was to begin, its last word stands.
  const bool was_due = next_question_ > 0 && next_question_ < kSecondsBetweenQuestions;
  double spare = was_due && !info ? 0 : kSecondsBetweenQuestions;
  if (info && info->seconds_left) {
    spare = static_cast<double>(*info->seconds_left) - margin_seconds_;
  }
  since_asked_.Lap();
  next_question_ = std::min(spare, kSecondsBetweenQuestions);
  if (spare > 0) return false;
  SayLine("the time limit is near");
  return true;
}

absl::Status Allocation::Continue() {
  absl::Status status;
  for (int tries = 0; job_ && !settled_ && tries < kMostTries; ++tries) {
    SleepFor(tries);
    const absl::StatusOr<std::optional<slurm::JobInfo>> info = SlurmClient().DescribeJob(job_->id);
    status = info.ok() && *info ? ContinueFrom(**info) : info.status();
  }
  if (status.ok()) return status;
  return Failure("the run cannot go on by itself: %s. Submit it again.", status.message());
}

void Allocation::ContinueIfEnding() {
  if (!job_ || std::exchange(asked_if_ending_, true)) return;
  const std::optional<slurm::JobInfo> info = SlurmClient().DescribeJob(job_->id).value_or(std::nullopt);
  if (info && info->state != "RUNNING") PrintAndGetExitCode(Continue());
}

absl::Status Allocation::Release() {
  return job_ && !requeued_ ? SlurmClient().Cancel(job_->id) : absl::OkStatus();
}

absl::Status Allocation::ContinueFrom(const slurm::JobInfo& info) {
  const int64_t step = LastWrittenStatus(run_).saved_step();
  const auto settle = [&](const char* kind, const std::string& message) {
    settled_ = true;
    SayEvent(run_, kind, step, absl::StrFormat("job %s %s", info.run.id, message));
    return absl::OkStatus();
  };
  if (IsStopRequested(run_, series_)) return settle("job_end", "ends, as `drover stop` ordered");
  requeued_ = info.run != job_ || info.is_pending();
  if (requeued_) return settle("requeue", "has been requeued");
  if (info.state != "RUNNING" && !info.preempted && info.reason != "TimeLimit") {
    return settle("job_end", "was cancelled, and is not requeued");
  }
  if (info.may_requeue) {
    absl::Status requeued = SlurmClient().Requeue(info.run.id);
    requeued_ = requeued.ok();
    if (requeued_) return settle("requeue", "is requeued");
    // The signal that a requeue brings may have hit scontrol itself.
    ASSIGN_OR_RETURN(const std::optional<slurm::JobInfo> now, SlurmClient().DescribeJob(info.run.id));
    if (now && (now->run != job_ || now->state != info.state)) return requeued;
  }
  if (!Exists(BatchScriptOf(run_))) {
    return settle("job_end", "may not be requeued. Submit it again, or use `drover submit`.");
  }
  ASSIGN_OR_RETURN(const std::string next, SubmitRun(run_, run_.submissions().size(), series_,
                                                     {"--dependency=afterany:" + info.run.id}));
  return settle("requeue", "may not be requeued, so job " + next + " follows it");
}

}  // namespace drover
