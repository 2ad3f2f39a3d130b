// Load balancing for recovery.rebalance: computes the share of each step's batch that each rank
// should get, so that all ranks finish together.
//
// straggler.h reports very slow ranks to the user and changes nothing. The balancer warns nobody,
// and acts on any lasting imbalance of more than 10%.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Measures each rank's throughput over windows of at least five steps and one second, and changes
// the shares when a rank has been overloaded for two windows in a row. Not thread-safe.
class Balancer {
 public:
  explicit Balancer(int workers) : window_start_(workers), shares_(workers, 1.0 / workers) {}

  // Takes each rank's running totals for this attempt. Returns whether shares() has changed.
  bool Observe(std::span<const ComputeTotals> compute_totals);

  // The fraction of a step's examples that each rank should get. The fractions add up to 1.
  const std::vector<double>& shares() const { return shares_; }

 private:
  std::vector<ComputeTotals> window_start_;  // Each rank's totals when this window began.
  std::vector<double> shares_;
  // The shares that would have balanced the previous window. Empty right after a rebalance.
  std::optional<std::vector<double>> previous_fair_shares_;
};

}  // namespace drover
