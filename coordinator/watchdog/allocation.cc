#include "coordinator/watchdog/allocation.h"

#include <algorithm>
#include <utility>

#include "cluster/launch/signals.h"
#include "common/console.h"
#include "common/host.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/excluded_nodes.h"
#include "coordinator/run/run_status.h"
#include "coordinator/run/submissions.h"

namespace drover {
namespace {

// The time limit is read again at this interval, because it can be changed while the job runs.
constexpr double kMaxQuerySeconds = 300;

// Continue pauses a second longer before each try, so this many refused tries span five minutes.
constexpr int kMaxContinueTries = 25;
// How long Continue waits for a controller that does not answer.
constexpr double kMaxOutageSeconds = 24 * 3600;

// Slurm looks for jobs to warn every 30 seconds, so a warning that is due at the start comes by
// then.
constexpr double kPrematureWarningSeconds = 75;

constexpr double kReplacedPollSeconds = 30;

}  // namespace

Allocation::Allocation(RunDir run, std::string series, double margin_seconds, SlurmClient slurm,
                       MonotonicClock& clock)
    : run_(std::move(run)),
      series_(std::move(series)),
      margin_seconds_(margin_seconds),
      slurm_(std::move(slurm)),
      clock_(clock),
      successor_(run_, series_, job_.value_or(slurm::JobRun()).id, slurm_, clock) {}

std::optional<slurm::JobInfo> Allocation::Describe() const {
  return job_ ? slurm_.DescribeJob(job_->id).value_or(std::nullopt) : std::nullopt;
}

absl::StatusOr<bool> Allocation::Begin(int max_idle) {
  if (!job_) return true;
  ASSIGN_OR_RETURN(const bool is_needed, successor_.ShouldOwnJobTrain());
  if (!is_needed) {
    Say("job %s was queued in case the one before it failed, and is not needed", job_->id);
    return false;
  }
  int idle = job_->restarts;  // A run that does not exist yet has never made an attempt.
  UpdateAllocationRecord(run_, [&](AllocationRecord& record) {
    idle = record.attempts_before() == run_.attempts().size() ? record.idle_allocations() : 0;
    record.set_attempts_before(run_.attempts().size());
    record.set_idle_allocations(idle + 1);
  }).IgnoreError();
  if (idle >= max_idle) {
    End();
    return Failure(
        "%d allocations in a row ended before training began (recovery.max_attempts). Give a "
        "longer time limit, or a shorter --save-margin.",
        idle);
  }
  const std::optional<slurm::JobInfo> info = Describe();
  const auto limit = static_cast<double>(info ? info->limit_seconds.value_or(0) : 0);
  if (limit > 0 && margin_seconds_ >= limit) {
    margin_seconds_ = limit / 4;
    expects_premature_warning_ = true;
    Say("the time limit is only %s, so the run stops %s before it", HumanSeconds(limit),
        HumanSeconds(margin_seconds_));
  }
  return true;
}

bool Allocation::IsControllerDown() const {
  return job_ && IsFailure(slurm_.DescribeJob(job_->id).status());
}

void Allocation::MaintainSuccessor() {
  if (job_ && !next_job_decided_) successor_.Maintain();
}

bool Allocation::IsNearlyOver() {
  if (!job_ || since_query_.seconds() < query_interval_) return false;
  const std::optional<slurm::JobInfo> info = Describe();
  if (info && (info->is_ending() || info->has_ended())) return true;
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

bool Allocation::IsWarningPremature() {
  if (!std::exchange(expects_premature_warning_, false)) return false;
  return age_.seconds() < kPrematureWarningSeconds &&
         !Describe().value_or(slurm::JobInfo()).preempted;
}

absl::Status Allocation::Continue() {
  absl::Status status;
  const Stopwatch waited(clock_);
  for (int tries = 0, answers = 0; job_ && !next_job_decided_ && answers < kMaxContinueTries;
       ++tries) {
    clock_.Sleep(std::min(tries, kMaxContinueTries));
    const absl::StatusOr<std::optional<slurm::JobInfo>> info = slurm_.DescribeJob(job_->id);
    status = info.ok() && *info ? ContinueFrom(**info) : info.status();
    if (info.ok() || IsSlurmMissing(status)) {
      ++answers;
    } else if (IsStopRequested(run_, series_) || StopSignals::interrupted_again()) {
      End();
      return absl::OkStatus();
    } else if (waited.seconds() > kMaxOutageSeconds) {
      break;
    } else if (tries == 0) {
      Say("waiting for Slurm, to queue the run again: %s", status.message());
    }
  }
  if (status.ok()) return status;
  return Failure(
      "the job cannot be requeued: %s. Unless `drover status` shows another job, submit "
      "the run again.",
      status.message());
}

void Allocation::ContinueIfEnding() {
  if (!job_ || std::exchange(checked_if_ending_, true)) return;
  const std::optional<slurm::JobInfo> info = Describe();
  if (info && !info->is_running()) PrintAndGetExitCode(Continue());
}

void Allocation::End() {
  if (!job_ || std::exchange(next_job_decided_, true)) return;
  successor_.Withdraw();
  UpdateAllocationRecord(run_, [](AllocationRecord& record) {
    record.clear_idle_allocations();
  }).IgnoreError();
}

bool Allocation::WaitIfReplaced() {
  const std::string own_node = GetEnv("SLURMD_NODENAME");
  if (!job_ || own_node.empty()) return false;
  const absl::StatusOr<std::vector<std::string>> nodes = slurm_.OwnNodes();
  if (!nodes.ok() || nodes->empty() || std::ranges::count(*nodes, own_node) > 0) return false;
  while (!StopSignals::terminated()) {
    clock_.Sleep(kReplacedPollSeconds);
    const absl::StatusOr<std::optional<slurm::JobInfo>> answer = slurm_.DescribeJob(job_->id);
    if (!answer.ok()) continue;
    const slurm::JobInfo info = answer->value_or(slurm::JobInfo());
    if (!info.is_running() || info.run != job_) break;
  }
  return true;
}

absl::Status Allocation::Release() {
  return job_ && !requeued_ ? slurm_.Cancel(job_->id) : absl::OkStatus();
}

void Allocation::RecordPreemption() {
  if (std::exchange(has_recorded_preemption_, true)) return;
  UpdateAllocationRecord(run_, [&](AllocationRecord& record) {
    const int attempts = run_.attempts().size();
    if (attempts > record.attempts_before()) record.set_preempted_attempt(attempts);
    record.set_idle_allocations(std::max(0, record.idle_allocations() - 1));
  }).IgnoreError();
}

absl::Status Allocation::ContinueFrom(const slurm::JobInfo& info) {
  const int64_t step = LastWrittenStatus(run_).saved_step();
  const auto settle = [&](const char* kind, const std::string& message) {
    next_job_decided_ = true;
    if (requeued_) {
      successor_.Withdraw();
      UpdateExclusions(run_, info.run.id, slurm_);  // Slurm allows this only in a pending job.
    }
    SayEvent(run_, kind, step, absl::StrFormat("job %s %s", info.run.id, message));
    return absl::OkStatus();
  };
  const auto end = [&](const std::string& message) {
    End();
    return settle("job_end", message);
  };
  if (successor_.HasReplacedOwnJob()) return settle("job_end", "ends, as another has taken over");
  if (IsStopRequested(run_, series_)) return end("ends, as `drover stop` requested");
  requeued_ = info.run != job_ || info.is_pending();
  if (info.preempted || (requeued_ && !has_asked_for_requeue_)) RecordPreemption();
  if (requeued_) return settle("requeue", "has been requeued");
  if (info.was_cancelled()) return end("was cancelled, and is not requeued");
  if (!info.is_running() && !info.is_ending() && !info.has_ended()) {
    return Failure("its state %s is unknown to Drover", info.state);
  }
  if (info.may_requeue) {
    has_asked_for_requeue_ = true;
    absl::Status requeued = slurm_.Requeue(info.run.id);
    requeued_ = requeued.ok();
    if (requeued_) return settle("requeue", "is requeued");
    // A requeue sends SIGTERM to the job's processes, which may have killed scontrol after it had
    // succeeded. So if the job's state has changed, return the error and let Continue look again.
    ASSIGN_OR_RETURN(const std::optional<slurm::JobInfo> now, slurm_.DescribeJob(info.run.id));
    if (now && (now->run != job_ || now->state != info.state)) return requeued;
  }
  if (!Exists(BatchScriptOf(run_))) {
    return end("may not be requeued. Submit it again, or use `drover submit`.");
  }
  ASSIGN_OR_RETURN(const std::string next, successor_.HandOver());
  return settle("requeue", "may not be requeued, so job " + next + " follows it");
}

}  // namespace drover
