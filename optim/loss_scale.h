#pragma once

#include <bit>
#include <cstdint>

namespace drover {

// In fp16, small gradients would round to zero. So the loss is multiplied by a power of two, which
// is kept as high as it can be without overflow.
struct LossScale {
  static constexpr int kStepsToDouble = 500;
  static constexpr double kHighest = 0x1p40;

  double value = 1;
  int steps = 0;  // Good ones since it last changed.

  // Losses are means over a whole step, so gradients shrink as steps grow.
  static LossScale ForStepsOf(int64_t tokens) {
    return {.value = static_cast<double>(std::bit_floor(16 * static_cast<uint64_t>(tokens)))};
  }

  void AfterGoodStep() {
    if (++steps < kStepsToDouble) return;
    *this = {.value = value < kHighest ? 2 * value : value};
  }

  // Returns false if it cannot go lower, and so was not the cause.
  bool AfterOverflow() {
    if (value <= 1) return false;
    *this = {.value = value / 2};
    return true;
  }
};

}  // namespace drover
