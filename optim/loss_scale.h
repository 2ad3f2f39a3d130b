// Dynamic loss scaling for fp16 training, as in PyTorch's GradScaler.
#pragma once

#include <bit>
#include <cstdint>

namespace drover {

// The power of two by which the loss is multiplied, so that small gradients do not underflow in
// fp16. It halves after an overflow, and doubles after kGrowthInterval steps without one.
struct LossScale {
  static constexpr int kGrowthInterval = 500;
  static constexpr double kMaxScale = 0x1p40;

  double value = 1;
  int steps = 0;  // Steps without an overflow since `value` last changed.

  // Returns the initial scale for steps of `tokens` tokens. The loss is a mean over the whole step,
  // so each token's gradient shrinks as the step grows, and the scale grows to match.
  static LossScale ForTokensPerStep(int64_t tokens) {
    return {.value = static_cast<double>(std::bit_floor(16 * static_cast<uint64_t>(tokens)))};
  }

  void AfterGoodStep() {
    if (++steps < kGrowthInterval) return;
    *this = {.value = value < kMaxScale ? 2 * value : value};
  }

  // Halves the scale. Returns false if the scale is already 1, in which case loss scaling did not
  // cause the overflow.
  bool AfterOverflow() {
    if (value <= 1) return false;
    *this = {.value = value / 2};
    return true;
  }
};

}  // namespace drover
