// Splits each step's examples among the ranks, and decides which steps evaluate and save.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "coordinator/rpc/protocol.pb.h"
#include "dataloader/order.h"

namespace drover {

// A step's examples are a contiguous range of the example order, and each rank gets a contiguous
// share of that range. In a reproducible run the shares are whole micro-batches. Not thread-safe.
class Assigner {
 public:
  // The arguments must outlive this object.
  Assigner(const Job& job, const SplitInfo& train, const SplitInfo& heldout, int workers)
      : job_(job), train_(train), heldout_(heldout), workers_(workers) {}

  // Returns the work of `rank` in `step`, which must be one of the job's steps. The same step and
  // rank always get the same assignment, even after a later Rebalance.
  Assignment Assign(int64_t step, int rank);

  // Makes the ranks' shares proportional to `speeds`, starting from the first step that no rank has
  // asked for yet. Returns that step.
  int64_t Rebalance(std::vector<double> speeds);

 private:
  struct Balance {
    std::vector<double> speeds;
    // A cache of BoundsBySpeed, keyed by the number of units (examples or micro-batches) to share.
    std::map<int64_t, std::vector<int64_t>> bounds;
  };

  void AddEvaluation(int64_t step, int rank, Assignment& assignment);
  Range ShareOf(Range samples, int64_t step, int rank);
  bool IsDue(int64_t step, int64_t interval) const;

  const Job& job_;
  const SplitInfo& train_;
  const SplitInfo& heldout_;
  int workers_;
  std::map<int, ExampleOrder> orders_;  // Both maps are keyed by sequence length.
  std::map<int, ExampleOrder> heldout_orders_;
  // Keyed by the first step that each applies to. Earlier steps are shared equally.
  std::map<int64_t, Balance> balances_;
  int64_t last_assigned_ = 0;
};

}  // namespace drover
