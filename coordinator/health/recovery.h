#pragma once

#include <string>

#include "cluster/launch/launcher.h"
#include "coordinator/health/health.h"
#include "coordinator/health/retry_waits.h"
#include "coordinator/run/attempt.h"

namespace drover {

// Decides whether an attempt that ended badly is followed by another, and prepares for that one.
// docs/failures.md has the rules. Any error that it returns ends the run. Not thread-safe.
class Recovery {
 public:
  // Carries on from `streak`. `launcher` and `waits` must outlive this object.
  Recovery(RunDir run, RetryState retry_state, Launcher& launcher, const RetryWaits& waits);

  // Counts the attempt that is about to begin. Fails once recovery.max_attempts in a row have
  // saved nothing.
  absl::Status CountAttempt(const CheckpointManifest& start);

  // After divergence: records a rollback, or returns Diverged if that is no use.
  absl::Status RollBack(const Attempt& attempt, const AttemptResult& ending);

  // After any other failure: leaves unfit nodes out of the launcher, and may pause. Returns the
  // failure if it would only recur, and Stopped if fewer than half of the nodes are left.
  absl::Status Recover(const Attempt& attempt, const AttemptResult& ending);

  const RetryState& retry_state() const { return retry_state_; }

  // Why the last attempt ended, even if it was an earlier coordinator's.
  const std::string& last_failure() const { return last_failure_; }
  bool ran_out_of_space() const { return ran_out_of_space_; }

  // Whether the next attempt should look for a broken link first.
  bool suspects_links() const { return suspects_links_; }

 private:
  bool MayBeTheNodesFault(const Attempt& attempt, const absl::Status& refusal) const;
  absl::StatusOr<bool> DropUnfitNodes(const Attempt& attempt, const std::string& suspect);

  RunDir run_;
  Launcher& launcher_;
  const RetryWaits& waits_;
  size_t first_node_count_;

  RetryState retry_state_;
  std::string last_failure_;
  std::string blamed_node_;  // For the last failure.
  int false_starts_ = 0;     // Attempts in a row that took no step.
  int refusals_ = 0;         // Of bad input, that were put down to a node.
  bool ran_out_of_space_ = false;
  bool suspects_links_ = false;  // An attempt hung, and none has taken a step since.
};

}  // namespace drover
