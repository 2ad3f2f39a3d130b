#include "coordinator/health/recovery.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "common/console.h"
#include "coordinator/resume/rollback.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr int kMostRefusals = 2;
constexpr double kLeastSecondsToAnswer = 8;  // For a node that is asked whether it is there.

// What keeps attempts from even starting, such as a file server's outage, needs time to pass.
double PauseAfter(int false_starts, const TimeoutConfig& timeouts) {
  return timeouts.silence_seconds() * std::clamp(false_starts - 1, 0, 4) / 4;
}

}  // namespace

Recovery::Recovery(RunDir run, RetryState retry_state, Launcher& launcher, const RetryWaits& waits)
    : run_(std::move(run)),
      launcher_(launcher),
      waits_(waits),
      first_node_count_(launcher.nodes().size()),
      retry_state_(std::move(retry_state)),
      last_failure_(LastWrittenStatus(run_).message()) {}

absl::Status Recovery::CountAttempt(const CheckpointManifest& start) {
  retry_state_ = Extend(retry_state_, start.step(), start.rollbacks());
  const int limit = start.job().recovery().max_attempts();
  if (retry_state_.attempts() <= limit) return absl::OkStatus();
  return Failure(
      "%d attempts in a row saved nothing (recovery.max_attempts). The last one ended so: %s",
      limit,
      last_failure_.empty() || last_failure_ == kStoppedMessage
          ? "it was killed or stopped first. A time limit may be too short."
          : last_failure_);
}

absl::Status Recovery::RollBack(const Attempt& attempt, const AttemptResult& ending) {
  ASSIGN_OR_RETURN(const std::vector<Rollback> earlier, ReadRollbacks(run_));
  ASSIGN_OR_RETURN(const Rollback rollback,
                   PlanAutomaticRollback(run_, attempt.start.job(), earlier, ending.suspect_steps,
                                         ending.status.message()));
  const absl::Status recorded = RecordRollback(run_, attempt.start.rollbacks(), rollback);
  if (absl::IsAlreadyExists(recorded)) return absl::OkStatus();  // The user's came first.
  if (!recorded.ok()) return Recover(attempt, {recorded});
  last_failure_ = rollback.reason();
  SayEvent(run_, "rollback", rollback.to_step(),
           rollback.reason() + ". Going " + Describe(rollback));
  return absl::OkStatus();
}

absl::Status Recovery::Recover(const Attempt& attempt, const AttemptResult& ending) {
  const Job& job = attempt.start.job();
  ran_out_of_space_ = IsOutOfSpace(ending.status);
  suspects_links_ = ending.hung || (suspects_links_ && attempt.step == attempt.start.step());
  const std::string node = ending.rank && !ran_out_of_space_ ? launcher_.NodeOf(*ending.rank) : "";
  const bool refused = IsBadInput(ending.status);
  if (refused) {
    if (node.empty() || !MayBeTheNodesFault(attempt, ending.status)) return ending.status;
    ++refusals_;
  }
  last_failure_ = ending.status.message();
  SayEvent(run_, "failure", attempt.step,
           absl::StrFormat("attempt %d failed: %s", attempt.number, last_failure_));
  if (IsStopWanted(run_, retry_state_.series())) return absl::OkStatus();

  const bool saved = attempt.saved_step > attempt.start.step();
  const bool blamed_again = std::exchange(blamed_node_, node) == node && !saved;
  const bool unfit = refused || blamed_again || IsNodeFault(ending.status);
  ASSIGN_OR_RETURN(const bool dropped, DropUnfitNodes(attempt, unfit ? node : ""));

  false_starts_ = attempt.step > attempt.start.step() || dropped ? 0 : false_starts_ + 1;
  const bool was_last = !saved && retry_state_.attempts() >= job.recovery().max_attempts();
  if (!was_last) waits_.Pause(PauseAfter(false_starts_, job.timeouts()));
  return absl::OkStatus();
}

// Bad input stays bad. But in a job that has trained, a node or two that refuse have broken.
bool Recovery::MayBeTheNodesFault(const Attempt& attempt, const absl::Status& refusal) const {
  return attempt.step > 0 && launcher_.nodes().size() > 1 && !IsDamaged(refusal) &&
         refusals_ < kMostRefusals;
}

// Drops those that do not answer, or else `suspect`, if not empty. Returns whether any went.
absl::StatusOr<bool> Recovery::DropUnfitNodes(const Attempt& attempt, const std::string& suspect) {
  const double silence = attempt.start.job().timeouts().silence_seconds();
  std::vector<std::string> unfit =
      launcher_.FindLostNodes(std::max(kLeastSecondsToAnswer, silence / 2));
  if (unfit.empty() && !suspect.empty()) unfit.push_back(suspect);
  bool dropped = false;
  for (const std::string& node : unfit) {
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
