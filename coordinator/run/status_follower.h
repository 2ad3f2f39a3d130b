#pragma once

#include <optional>

#include "common/clock.h"
#include "coordinator/run/run_status.h"

namespace drover {

// ReadStatus for those who ask again and again. While nothing changes, Slurm is asked less and less
// often. Not thread-safe.
class StatusFollower {
 public:
  explicit StatusFollower(RunDir run) : run_(std::move(run)) {}

  // Fails only until it has first succeeded. After that, the last answer stands in for an error.
  absl::StatusOr<RunStatus> Poll();

 private:
  RunDir run_;
  std::optional<RunStatus> status_;
  double written_at_ = 0;
  Stopwatch unchanged_;
  double pause_ = 0;
};

}  // namespace drover
