// Arithmetic on single elements, for the CPU and the GPU. It is free of branches and library calls,
// so that loops vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "common/floats.h"

namespace drover {

// e^x to about 2e-7 relative, and NaN for NaN. A CPU saturates at e^±60, which keeps later products
// clear of its slow subnormal numbers. A GPU takes one instruction, and goes on to 0 or infinity.
DROVER_PORTABLE float Exp(float x) {
#ifdef __CUDACC__
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * std::numbers::log2e_v<float>));
  return result;
#else
  x = x < -60.0F ? -60.0F : x;
  x = x > 60.0F ? 60.0F : x;
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kLn2High = 0x1.63p-1F;  // So short that n times it is exact.
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  const float shifted = (x * std::numbers::log2e_v<float>)+kRounder;
  const float n = shifted - kRounder;
  const float r = (x - (n * kLn2High)) - (n * kLn2Low);
  float series = 1.0F / 720;
  series = (series * r) + (1.0F / 120);
  series = (series * r) + (1.0F / 24);
  series = (series * r) + (1.0F / 6);
  series = (series * r) + 0.5F;
  series = (series * r) + 1.0F;
  series = (series * r) + 1.0F;
  return series * std::bit_cast<float>((std::bit_cast<uint32_t>(shifted) + 127) << 23);
#endif
}

// 1 / x. A GPU takes one instruction, and may be off in the last bit.
DROVER_PORTABLE float Reciprocal(float x) {
#ifdef __CUDACC__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return 1.0F / x;
#endif
}

struct ValueAndSlope {
  float value;
  float slope;
};

// x * Phi(x), with the normal tail from Abramowitz and Stegun's formula 26.2.17 (error below 1e-7).
DROVER_PORTABLE ValueAndSlope GeluErf(float x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const float density = kPeak * Exp(-0.5F * x * x);
  const float t = Reciprocal(1.0F + (0.2316419F * std::fabs(x)));
  float series = 1.330274429F;
  series = (series * t) - 1.821255978F;
  series = (series * t) + 1.781477937F;
  series = (series * t) - 0.356563782F;
  series = (series * t) + 0.319381530F;
  const float tail = density * series * t;
  const float below = x < 0 ? tail : 1.0F - tail;
  return {.value = x * below, .slope = below + (x * density)};
}

// The tanh form, using (1 + tanh(u)) / 2 = sigmoid(2u).
DROVER_PORTABLE ValueAndSlope GeluTanh(float x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = kLinear * 0.044715F;
  const float gate = Reciprocal(1.0F + Exp(-x * (kLinear + (kCubic * x * x))));
  return {.value = x * gate,
          .slope = gate + (x * gate * (1.0F - gate) * (kLinear + (3 * kCubic * x * x)))};
}

// Both multipliers are below 2^31, so the reference can hash in signed 64-bit tensors.
inline constexpr uint32_t kHashMultiplier1 = 0x21f0aaad;
inline constexpr uint32_t kHashMultiplier2 = 0x735a2d97;

DROVER_PORTABLE uint32_t Hash32(uint32_t x) {
  x = (x ^ (x >> 16)) * kHashMultiplier1;
  x = (x ^ (x >> 15)) * kHashMultiplier2;
  return x ^ (x >> 15);
}

// A Dropout of dropout.h, as the fast kernels take it.
struct DropoutMask {
  // 2^32 times the golden ratio's fraction, negated.
  static constexpr uint32_t kColumnStep = 0x61c88647;

  const uint32_t* row_keys = nullptr;
  uint32_t site_hash = 0;
  uint32_t threshold = 0;  // Hashes below it are dropped.
  float scale = 1;

  DROVER_PORTABLE uint32_t RowStart(int64_t row) const { return Hash32(row_keys[row] ^ site_hash); }
  DROVER_PORTABLE float Factor(uint32_t row_start, uint32_t column) const {
    return Hash32(row_start + (column * kColumnStep)) < threshold ? 0.0F : scale;
  }
};

// T² KL of a row, from the sums of the student's and the teacher's exponentials, and the sum of the
// teacher's weighted by how far its logit is above the student's. Each row's maximum was taken off.
DROVER_PORTABLE float KlFromSums(float student, float teacher, float gaps, float temperature) {
  return temperature * ((gaps / teacher) + (temperature * std::log(student / teacher)));
}

// Added to each squared norm, as PyTorch's CosineEmbeddingLoss does.
inline constexpr float kCosineEpsilon = 1e-12F;

}  // namespace drover
