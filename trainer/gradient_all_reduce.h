// The bucketed all-reduce of the flat gradient, which can overlap with the backward pass.
#pragma once

#include <vector>

#include "cluster/collective/collective.h"
#include "trainer/model/gradient_order.h"

namespace drover {

// Sums one buffer over all ranks once a step, in buckets. Every rank starts the same buckets in the
// same order, each as early as that rank can, even if the rank had no examples in the step.
class GradientAllReduce {
 public:
  // `buffer` has the layout of the flat gradient. Any extra elements at its end join the first
  // bucket. `collective` must outlive this object.
  GradientAllReduce(Collective& collective, const at::Tensor& buffer, const GradientOrder& order);

  // Starts the all-reduce of each bucket whose gradient is final once the backward pass has
  // finished `stage` of the GradientOrder.
  void StartThrough(int stage);

  // Starts all remaining buckets, and resets for the next step. The sums are ready when
  // Collective::Wait returns.
  void StartRest();

 private:
  struct Bucket {
    at::Tensor values;
    int stage = 0;
  };

  Collective& collective_;
  std::vector<Bucket> buckets_;
  size_t started_ = 0;
};

}  // namespace drover
