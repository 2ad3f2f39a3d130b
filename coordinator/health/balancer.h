#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Notices when the ranks' speeds have differed from their shares for long enough to act on.
// Not thread-safe.
class Balancer {
 public:
  explicit Balancer(int workers) : marks_(workers), shares_(workers, 1.0 / workers) {}

  // Takes each rank's totals so far. Returns whether shares() has changed.
  bool Observe(std::span<const ComputeTotals> compute_totals);

  // The part of a step that each rank should get. They add up to 1.
  const std::vector<double>& shares() const { return shares_; }

 private:
  std::vector<ComputeTotals> marks_;  // Where the current window began.
  std::vector<double> shares_;
  std::optional<std::vector<double>> proposed_;  // By the window before, unless it was acted on.
};

}  // namespace drover
