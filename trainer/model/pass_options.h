#pragma once

#include <functional>

#include "trainer/model/gradient_order.h"

namespace drover {

// How a pass trains. None of this changes the gradient beyond its scale and rounding.
struct PassOptions {
  double loss_scale = 1;
  bool recompute = false;  // Keep only each block's input, and compute the rest again.

  // For a step's last pass, which then announces each stage as it finishes. An order that defers
  // does not go with recomputing.
  const GradientOrder* order = nullptr;
  std::function<void(int)> on_stage;
};

}  // namespace drover
