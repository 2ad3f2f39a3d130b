// Lets the backward pass postpone weight-gradient GEMMs, so that they overlap with the all-reduce.
#pragma once

#include <vector>

#include "trainer/kernels/linear.h"
#include "trainer/model/pass.h"

namespace drover {

// Receives the blocks' weight-gradient GEMMs during one backward pass. It runs each at once, unless
// the pass's GradientOrder defers that layer.
class WeightGradientQueue {
 public:
  explicit WeightGradientQueue(const Pass& pass)
      : compute_(pass.compute()), order_(pass.options().order) {}

  // Whether Add defers the GEMM of `linear`. If it does, the tensors passed to Add must stay
  // unchanged until the pass ends.
  bool Defers(const Linear& linear) const {
    return order_ != nullptr && order_->Defers(OffsetOf(linear));
  }

  // Adds dy^T x to the gradient of `linear`, now or in RunDeferred. `x` [rows, in] is the layer's
  // input, and `dy` [rows, out] is the gradient of its output.
  void Add(const Linear& linear, const at::Tensor& x, const at::Tensor& dy) {
    if (Defers(linear)) {
      deferred_.push_back({linear, x, dy});
    } else {
      AddWeightGradients(compute_, linear, x, dy);
    }
  }

  // Runs the deferred GEMMs of the layer that `part` holds.
  void RunDeferred(const GradientOrder::Part& part) const {
    for (const auto& [linear, x, dy] : deferred_) {
      if (OffsetOf(linear) == part.elements.begin) AddWeightGradients(compute_, linear, x, dy);
    }
  }

 private:
  struct DeferredGemm {
    Linear linear;
    at::Tensor x, dy;
  };

  static int64_t OffsetOf(const Linear& linear) { return linear.weight.gradient.storage_offset(); }

  const Compute& compute_;
  const GradientOrder* order_;
  std::vector<DeferredGemm> deferred_;
};

}  // namespace drover
