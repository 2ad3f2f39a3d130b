#include "coordinator/health/recovery.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/console.h"
#include "coordinator/resume/rollback.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"
#include "coordinator/run/submissions.h"

namespace drover {
namespace {

// At most this many nodes are dropped for reporting bad input, before the input itself is blamed.
constexpr int kMaxBadInputNodes = 2;

// A node gets at least this long to answer a probe.
constexpr double kMinProbeSeconds = 8;

// Returns the pause before the next attempt, which grows to timeouts.silence_seconds. Whatever
// keeps attempts from taking a step, such as a file server's outage, needs time to pass.
double BackoffSeconds(int failed_starts, const TimeoutConfig& timeouts) {
  return timeouts.silence_seconds() * std::clamp(failed_starts - 1, 0, 4) / 4;
}

}  // namespace

Recovery::Recovery(RunDir run, RetryState retry_state, Launcher& launcher, const RetryWaits& waits)
    : run_(std::move(run)),
      launcher_(launcher),
      waits_(waits),
      first_node_count_(launcher.nodes().size()),
      retry_state_(std::move(retry_state)),
      last_failure_(LastWrittenStatus(run_).message()) {
  if (ReadAllocationRecord(run_).preempted_attempt() == NewestAttempt(run_)) UncountAttempt();
}

void Recovery::UncountAttempt() {
  retry_state_.set_attempts(std::max(0, retry_state_.attempts() - 1));
}

absl::Status Recovery::CountAttempt(const CheckpointManifest& start) {
  retry_state_ = WithNextAttempt(retry_state_, start.step(), start.rollbacks());
  const int limit = start.job().recovery().max_attempts();
  if (retry_state_.attempts() <= limit) return absl::OkStatus();
  return Failure("%d attempts in a row saved nothing (recovery.max_attempts). Last error: %s",
                 limit,
                 last_failure_.empty() || last_failure_ == kStoppedMessage
                     ? "it was killed or stopped first. A time limit may be too short."
                     : last_failure_);
}

absl::Status Recovery::RollBack(const Attempt& attempt, const AttemptResult& result) {
  ASSIGN_OR_RETURN(const std::vector<Rollback> earlier, ReadRollbacks(run_));
  ASSIGN_OR_RETURN(const Rollback rollback,
                   PlanAutomaticRollback(run_, attempt.start.job(), earlier, result.spike_steps,
                                         result.status.message()));
  const absl::Status recorded = RecordRollback(run_, attempt.start.rollbacks(), rollback);
  // If the user has just recorded a rollback, the next attempt follows that one instead.
  if (absl::IsAlreadyExists(recorded)) return absl::OkStatus();
  if (!recorded.ok()) return Recover(attempt, {recorded});
  last_failure_ = rollback.reason();
  SayEvent(run_, "rollback", rollback.to_step(),
           rollback.reason() + ". Going " + Describe(rollback));
  return absl::OkStatus();
}

absl::Status Recovery::Recover(const Attempt& attempt, const AttemptResult& result) {
  const Job& job = attempt.start.job();
  ran_out_of_space_ = IsOutOfSpace(result.status);
  suspects_links_ = result.hung || (suspects_links_ && attempt.step == attempt.start.step());
  const std::string node =
      result.failed_rank && !ran_out_of_space_ ? launcher_.NodeOf(*result.failed_rank) : "";
  const bool is_bad_input = IsBadInput(result.status);
  if (is_bad_input) {
    if (node.empty() || !MayBeTheNodesFault(attempt, result.status)) return result.status;
    ++bad_input_nodes_;
  }
  last_failure_ = result.status.message();
  SayEvent(run_, "failure", attempt.step,
           absl::StrFormat("attempt %d failed: %s", attempt.number, last_failure_));
  if (IsStopWanted(run_, retry_state_.series())) return absl::OkStatus();
  // An attempt that Slurm could not start says nothing about the run or its nodes.
  if (waits_.WaitForSlurm(launcher_) && attempt.step == attempt.start.step()) {
    UncountAttempt();
    return absl::OkStatus();
  }
  if (IsStopWanted(run_, retry_state_.series())) return absl::OkStatus();

  const bool saved = attempt.saved_step > attempt.start.step();
  const bool blamed_again = std::exchange(blamed_node_, node) == node && !saved;
  const bool faulty = is_bad_input || blamed_again || IsNodeFault(result.status);
  ASSIGN_OR_RETURN(const bool dropped, DropFaultyNodes(attempt, faulty ? node : ""));

  failed_starts_ = attempt.step > attempt.start.step() || dropped ? 0 : failed_starts_ + 1;
  const bool was_last = !saved && retry_state_.attempts() >= job.recovery().max_attempts();
  if (!was_last) waits_.Pause(BackoffSeconds(failed_starts_, job.timeouts()));
  return absl::OkStatus();
}

// A BadInput error normally ends the run. But once the job has trained with the same input, the
// likelier cause is a broken node, such as one that has lost a mount.
bool Recovery::MayBeTheNodesFault(const Attempt& attempt, const absl::Status& error) const {
  return attempt.step > 0 && launcher_.nodes().size() > 1 && !IsDamaged(error) &&
         bad_input_nodes_ < kMaxBadInputNodes;
}

// Drops the nodes that fail a probe or, if all pass, the node `suspect` unless that is empty.
// Returns whether any node was dropped.
absl::StatusOr<bool> Recovery::DropFaultyNodes(const Attempt& attempt, const std::string& suspect) {
  const double silence = attempt.start.job().timeouts().silence_seconds();
  std::vector<std::string> faulty =
      launcher_.FindLostNodes(std::max(kMinProbeSeconds, silence / 2));
  if (faulty.empty() && !suspect.empty()) faulty.push_back(suspect);
  bool dropped = false;
  for (const std::string& node : faulty) {
    if (!launcher_.Drop(node)) continue;
    SayEvent(run_, "node_lost", attempt.step, "going on without node " + node);
    dropped = true;
  }
  if (2 * launcher_.nodes().size() < first_node_count_) {
    SayLine("fewer than half of the nodes are left, so this allocation is given up");
    return Stopped(kStoppedMessage);
  }
  return dropped;
}

}  // namespace drover
