#pragma once

#include <cstdint>
#include <map>

#include "coordinator/protocol.pb.h"
#include "dataloader/order.h"

namespace drover {

// Decides which rank reads what. A step's examples are a stretch of the example order, cut into
// nearly equal shares by rank. Not thread-safe.
class Assigner {
 public:
  // The arguments must outlive this object.
  Assigner(const Job& job, const SplitInfo& train, const SplitInfo& heldout, int workers)
      : job_(job), train_(train), heldout_(heldout), workers_(workers) {}

  // A pure function of its arguments, for a step of the job and a rank below `workers`.
  Assignment Assign(int64_t step, int rank);

 private:
  const Job& job_;
  const SplitInfo& train_;
  const SplitInfo& heldout_;
  int workers_;
  std::map<int, ExampleOrder> orders_;  // By length.
};

}  // namespace drover
