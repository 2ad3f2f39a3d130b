// ExactSum's arithmetic, and its two kernels. Each thread takes a few elements, a block's width
// apart.
#pragma once

#include <cmath>

#include "device/matrix.h"

namespace drover {

inline constexpr float kUnitsPerOne = 0x1p40F;

// Adds `value` to `units`, and zeroes it. Returns false, and adds nothing, unless the value comes
// to fewer than `limit` units.
DROVER_PORTABLE bool TakeTerm(float& value, int64_t& units, float limit) {
  const float scaled = value * kUnitsPerOne;
  const bool fits = std::fabs(scaled) < limit;
  units += static_cast<int64_t>(fits ? scaled : 0);
  value = 0;
  return fits;
}

// Rounds `units` to fp32, and zeroes them.
DROVER_PORTABLE float TakeSum(int64_t& units) {
  const float sum = static_cast<float>(units) / kUnitsPerOne;
  units = 0;
  return sum;
}

struct ExactSumBuffers {
  static constexpr int kThreads = 256;
  static constexpr int kElementsPerThread = 4;
  static constexpr int kBytesPerElement = 24;  // Both buffers are read and written.

  float* values;
  int64_t* units;  // One more than `size`: the last is not 0 if a term did not fit.
  int64_t size;

  Grid grid() const { return {CeilDiv(size, int64_t{kThreads} * kElementsPerThread), kThreads}; }

  template <typename ThreadBlock, typename Function>
  DROVER_PORTABLE void ForOwnElements(const ThreadBlock& block, const Function& function) const {
    DROVER_UNROLLED(k, kElementsPerThread) {
      const int64_t i = (((block.index() * kElementsPerThread) + k) * kThreads) + block.thread();
      if (i < size && !IsOnlyCounted(kBytesPerElement)) function(i);
    }
  }
};

struct TakeTermKernel {
  static constexpr int kMaxThreads = ExactSumBuffers::kThreads;
  ExactSumBuffers buffers;
  float limit;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    buffers.ForOwnElements(block, [&](int64_t i) {
      // Threads that raise the flag all write the same value, so their order does not matter.
      if (!TakeTerm(buffers.values[i], buffers.units[i], limit)) buffers.units[buffers.size] = 1;
    });
  }
};

struct TakeSumKernel {
  static constexpr int kMaxThreads = ExactSumBuffers::kThreads;
  ExactSumBuffers buffers;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    buffers.ForOwnElements(block, [&](int64_t i) {
      buffers.values[i] = TakeSum(buffers.units[i]);
      if (i == 0 && TakeSum(buffers.units[buffers.size]) > 0) buffers.values[0] = NAN;
    });
  }
};

}  // namespace drover
