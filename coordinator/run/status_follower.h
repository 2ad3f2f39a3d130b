// Polling a run's status without overloading Slurm's controller.
#pragma once

#include <optional>

#include "common/clock.h"
#include "coordinator/run/run_status.h"

namespace drover {

// A cache in front of ReadStatus, for callers that poll. While status.json does not change, Slurm
// is queried less and less often. Not thread-safe.
class StatusFollower {
 public:
  explicit StatusFollower(RunDir run) : run_(std::move(run)) {}

  // Returns the run's status. Once a call has succeeded, later calls return the last good status in
  // place of an error.
  absl::StatusOr<RunStatus> Poll();

 private:
  RunDir run_;
  std::optional<RunStatus> status_;
  double written_at_ = 0;  // The timestamp that status.json had at the last call.
  Stopwatch since_refresh_;
  double pause_ = 0;  // Seconds for which status_ is reused if status.json does not change.
};

}  // namespace drover
