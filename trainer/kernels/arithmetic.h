// Scalar arithmetic that the CPU and GPU backends share. The functions that run on every element
// have no branches or library calls, so that the loops around them vectorise.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "common/floats.h"

namespace drover {

// Returns e^x with a relative error of about 2e-7, and NaN for NaN. The CPU version clamps x to
// [-60, 60], which keeps later multiplications away from slow subnormal numbers. The GPU version
// uses the hardware's exponential, and underflows to 0 or overflows to infinity.
DROVER_DEVICE_FN float Exp(float x) {
#ifdef __CUDACC__
  float result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x * std::numbers::log2e_v<float>));
  return result;
#else
  x = x < -60.0F ? -60.0F : x;
  x = x > 60.0F ? 60.0F : x;
  // Writes x = n ln 2 + r, so that e^x = 2^n e^r, and takes e^r from its Taylor series. Adding 1.5
  // * 2^23 rounds a float to the integer n, and leaves n in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  // The leading bits of ln 2, few enough that multiplying by n is exact.
  constexpr float kLn2High = 0x1.63p-1F;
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

// Returns 1 / x. The GPU version is one approximate instruction, and may be off in the last bit.
DROVER_DEVICE_FN float Reciprocal(float x) {
#ifdef __CUDACC__
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return 1.0F / x;
#endif
}

struct ValueAndDerivative {
  float value;
  float derivative;
};

// Returns the exact GELU, x * Phi(x), and its derivative. The normal distribution function Phi
// comes from Abramowitz and Stegun's formula 26.2.17, whose error is below 1e-7.
DROVER_DEVICE_FN ValueAndDerivative GeluErf(float x) {
  constexpr float kPeak = std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>;
  const float density = kPeak * Exp(-0.5F * x * x);
  const float t = Reciprocal(1.0F + (0.2316419F * std::fabs(x)));
  float series = 1.330274429F;
  series = (series * t) - 1.821255978F;
  series = (series * t) + 1.781477937F;
  series = (series * t) - 0.356563782F;
  series = (series * t) + 0.319381530F;
  const float tail = density * series * t;
  const float cdf = x < 0 ? tail : 1.0F - tail;
  return {.value = x * cdf, .derivative = cdf + (x * density)};
}

// Returns the tanh approximation of GELU and its derivative, using (1 + tanh(u)) / 2 = sigmoid(2u).
DROVER_DEVICE_FN ValueAndDerivative GeluTanh(float x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = kLinear * 0.044715F;
  const float gate = Reciprocal(1.0F + Exp(-x * (kLinear + (kCubic * x * x))));
  return {.value = x * gate,
          .derivative = gate + (x * gate * (1.0F - gate) * (kLinear + (3 * kCubic * x * x)))};
}

// Both multipliers are below 2^31, so that dropout's reference backend can compute Hash32 in int64
// tensors without overflow.
inline constexpr uint32_t kHashMultiplier1 = 0x21f0aaad;
inline constexpr uint32_t kHashMultiplier2 = 0x735a2d97;

DROVER_DEVICE_FN uint32_t Hash32(uint32_t x) {
  x = (x ^ (x >> 16)) * kHashMultiplier1;
  x = (x ^ (x >> 15)) * kHashMultiplier2;
  return x ^ (x >> 15);
}

// The mask of a Dropout (trainer/kernels/dropout.h), as the CPU and GPU backends evaluate it. The
// default value drops nothing, and has no row keys to read.
struct DropoutMask {
  // The step of the hash's counter from one column to the next: 2^32 / golden ratio, negated modulo
  // 2^32.
  static constexpr uint32_t kColumnStep = 0x61c88647;

  const uint32_t* row_keys = nullptr;
  uint32_t site_hash = 0;
  uint32_t threshold = 0;  // An element is dropped if its hash is below this.
  float scale = 1;

  // Returns the hash counter of column 0 of `row`.
  DROVER_DEVICE_FN uint32_t RowStart(int64_t row) const {
    return Hash32(row_keys[row] ^ site_hash);
  }
  // Returns 0 if the element at `column` is dropped, and otherwise `scale`.
  DROVER_DEVICE_FN float Factor(uint32_t row_start, uint32_t column) const {
    return Hash32(row_start + (column * kColumnStep)) < threshold ? 0.0F : scale;
  }
};

// Returns T² KL(softmax(t / T) ‖ softmax(s / T)) for one row, where T is the temperature, and s and
// t are the student's and the teacher's logits minus their respective maxima.
//   student  the sum of exp(s / T)
//   teacher  the sum of exp(t / T)
//   gaps     the sum of exp(t / T) (t - s)
DROVER_DEVICE_FN float KlFromSums(float student, float teacher, float gaps, float temperature) {
  return temperature * ((gaps / teacher) + (temperature * std::log(student / teacher)));
}

// The cosine loss adds this to each squared norm, as PyTorch's CosineEmbeddingLoss does.
inline constexpr float kCosineEpsilon = 1e-12F;

}  // namespace drover
