// The options of a forward and backward pass in training.
#pragma once

#include <functional>

#include "trainer/model/gradient_order.h"

namespace drover {

// No option changes the resulting gradient, other than in its scale and its rounding.
struct PassOptions {
  double loss_scale = 1;  // Multiplies the loss, so that fp16 gradients do not underflow.
  // Activation recomputation: keep only each block's input, and repeat the block's forward pass
  // just before its backward pass.
  bool recompute = false;

  // Set only for a step's last micro-batch, to overlap the all-reduce. The backward pass then calls
  // `on_stage` with the number of each stage of `order` as that stage finishes. An order that
  // defers weight gradients cannot be combined with `recompute`.
  const GradientOrder* order = nullptr;
  std::function<void(int)> on_stage;
};

}  // namespace drover
