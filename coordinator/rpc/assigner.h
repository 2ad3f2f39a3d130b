#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"
#include "dataloader/order.h"

namespace drover {

// Decides which rank reads what. A step's examples are a stretch of the example order, cut into
// consecutive shares by rank: in a reproducible run, between whole micro-batches. Not thread-safe.
class Assigner {
 public:
  // The arguments must outlive this object.
  Assigner(const Job& job, const SplitInfo& train, const SplitInfo& heldout, int workers)
      : job_(job), train_(train), heldout_(heldout), workers_(workers) {}

  // For a step of the job and a rank below `workers`. The same question always has the same answer.
  Assignment Assign(int64_t step, int rank);

  // Shares follow `speeds`, by rank, from the first step that no rank has asked for. Returns it.
  int64_t Rebalance(std::vector<double> speeds);

 private:
  struct Balance {
    std::vector<double> speeds;
    std::map<int64_t, std::vector<int64_t>> bounds;  // Of the ranks' shares, by the pieces shared.
  };

  void AddEvaluation(int64_t step, int rank, Assignment& assignment);
  Range ShareOf(Range places, int64_t step, int rank);
  bool IsDue(int64_t step, int64_t interval) const;

  const Job& job_;
  const SplitInfo& train_;
  const SplitInfo& heldout_;
  int workers_;
  std::map<int, ExampleOrder> orders_;  // By length.
  std::map<int, ExampleOrder> heldout_orders_;
  std::map<int64_t, Balance> balances_;  // By first step. Before the first, shares are equal.
  int64_t last_assigned_ = 0;
};

}  // namespace drover
