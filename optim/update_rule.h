// The arithmetic of one optimizer update:
//
//   g = scale * gradient
//   m = beta1 * m + (1 - beta1) * g         v = beta2 * v + (1 - beta2) * g^2
//   u = first_correction * m / (sqrt(second_correction * v) + epsilon) + decay * w
//   w = w - learning_rate * r * u
//
// Under LAMB, r is |w| / |u| over one logical tensor, or 1 if either norm is zero. Under AdamW it
// is 1. Biases and LayerNorm parameters have no decay and r = 1.
#pragma once

#include <cmath>
#include <cstdint>

#include "common/floats.h"

namespace drover {

struct UpdateRule {
  bool layerwise = false;
  float learning_rate = 0;
  float beta1 = 0;
  float beta2 = 0;
  float rest1 = 0;  // 1 - beta, from before it was rounded.
  float rest2 = 0;
  float first_correction = 1;
  float second_correction = 1;
  float epsilon = 0;
  float decay = 0;

  // Advances the moments by `g`, and returns u without its decay.
  DROVER_PORTABLE float Direction(float g, float& m, float& v) const {
    m = (beta1 * m) + (rest1 * g);
    v = (beta2 * v) + (rest2 * g * g);
    return first_correction * m / (std::sqrt(second_correction * v) + epsilon);
  }
};

template <typename T>
DROVER_PORTABLE float TrustRatio(T weight_squares, T direction_squares) {
  if (weight_squares == 0 || direction_squares == 0) return 1;
  return static_cast<float>(std::sqrt(weight_squares / direction_squares));
}

// The fast forms work on pieces of one tensor each. They add up the pieces' sums in a fixed order,
// so every rank gets the same weights.
struct Chunk {
  static constexpr int kLargest = 8192;

  int64_t offset = 0;
  int size = 0;
  int tensor = 0;
  bool decayed = false;
};

}  // namespace drover
