#pragma once

#include <vector>

#include "cluster/collective/collective.h"
#include "trainer/model/gradient_order.h"

namespace drover {

// Sums one buffer over the ranks once a step, in buckets. Every rank starts the same buckets in the
// same order, however early each can, and even if it had nothing to compute.
class GradientAllReduce {
 public:
  // `buffer` is laid out as the gradient, and may have more after it.
  GradientAllReduce(Collective& collective, const at::Tensor& buffer, const GradientOrder& order);

  // Starts the buckets that are finished by `stage`.
  void StartThrough(int stage);

  // Starts the others, and is then ready for the next step. Wait on the collective for the sums.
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
