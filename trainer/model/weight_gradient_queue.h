#pragma once

#include <vector>

#include "trainer/kernels/linear.h"
#include "trainer/model/pass.h"

namespace drover {

// The weight gradients of the blocks in one backward pass: computed at once, or put off as the
// pass's GradientOrder says.
class WeightGradientQueue {
 public:
  explicit WeightGradientQueue(const Pass& pass)
      : compute_(pass.compute()), order_(pass.how().order) {}

  // If so, what is given to Add must not change until the pass ends.
  bool Defers(const Linear& linear) const {
    return order_ != nullptr && order_->Defers(OffsetOf(linear));
  }

  void Add(const Linear& linear, const at::Tensor& x, const at::Tensor& dy) {
    if (Defers(linear)) {
      deferred_.push_back({linear, x, dy});
    } else {
      AddWeightGradients(compute_, linear, x, dy);
    }
  }

  // Computes those that were put off for `part`.
  void CatchUp(const GradientOrder::Part& part) const {
    for (const auto& [linear, x, dy] : deferred_) {
      if (OffsetOf(linear) == part.elements.begin) AddWeightGradients(compute_, linear, x, dy);
    }
  }

 private:
  struct Product {
    Linear linear;
    at::Tensor x, dy;
  };

  static int64_t OffsetOf(const Linear& linear) { return linear.weight.gradient.storage_offset(); }

  const Compute& compute_;
  const GradientOrder* order_;
  std::vector<Product> deferred_;
};

}  // namespace drover
