// The arithmetic of one optimizer update:
//
//   g = scale * gradient
//   m = beta1 * m + (1 - beta1) * g         v = beta2 * v + (1 - beta2) * g^2
//   u = first_correction * m / (sqrt(second_correction * v) + epsilon) + decay * w
//   w = w - learning_rate * r * u
//
// For LAMB, the trust ratio r is |w| / |u| over one parameter tensor, or 1 if either norm is zero.
// For AdamW, r is 1. Biases and LayerNorm parameters have no weight decay, and r = 1.
//
// Muon is AdamW, except for each matrix of an encoder block, whose v stays zero:
//
//   m = momentum * m + (1 - momentum) * g
//   u = Orthogonalize(momentum * m + (1 - momentum) * g) + decay * w
#pragma once

#include <cmath>
#include <cstdint>

#include "common/floats.h"

namespace drover {

// The hyperparameters of one update, as the kernels take them.
struct UpdateRule {
  bool use_trust_ratio = false;  // True for LAMB.
  bool use_muon = false;
  float learning_rate = 0;
  float beta1 = 0;
  float beta2 = 0;
  // 1 - beta1 and 1 - beta2 are computed in fp64, and only then rounded to fp32.
  float one_minus_beta1 = 0;
  float one_minus_beta2 = 0;
  // Adam's bias corrections, 1 / (1 - beta^t). Both are 1 if bias correction is off.
  float first_correction = 1;
  float second_correction = 1;
  float epsilon = 0;
  float decay = 0;
  float momentum = 0;
  float one_minus_momentum = 0;

  // Updates the moments `m` and `v` with the gradient `g`, and returns u without weight decay.
  DROVER_DEVICE_FN float Direction(float g, float& m, float& v) const {
    m = (beta1 * m) + (one_minus_beta1 * g);
    v = (beta2 * v) + (one_minus_beta2 * g * g);
    return first_correction * m / (std::sqrt(second_correction * v) + epsilon);
  }

  // Updates Muon's `m` with the gradient `g`, and returns the value that is to be orthogonalized.
  DROVER_DEVICE_FN float NesterovMomentum(float g, float& m) const {
    m = (momentum * m) + (one_minus_momentum * g);
    return (momentum * m) + (one_minus_momentum * g);
  }
};

// Returns LAMB's trust ratio from a tensor's sums of w^2 and of u^2.
template <typename T>
DROVER_DEVICE_FN float TrustRatio(T weight_squares, T direction_squares) {
  if (weight_squares == 0 || direction_squares == 0) return 1;
  return static_cast<float>(std::sqrt(weight_squares / direction_squares));
}

// A contiguous piece of one tensor, which is the unit of parallel work in the CPU and GPU backends.
// Both add the chunks' sums in a fixed order, so every rank computes the same weights.
struct Chunk {
  static constexpr int kMaxSize = 8192;

  // The index of the chunk's first element in the flat buffers.
  int64_t offset = 0;
  int size = 0;
  // The index of the tensor that the chunk belongs to.
  int tensor = 0;
  // Whether that tensor has weight decay and, in LAMB, a trust ratio.
  bool decayed = false;
  bool is_muon_matrix = false;  // Matters only if the rule has use_muon.
};

}  // namespace drover
