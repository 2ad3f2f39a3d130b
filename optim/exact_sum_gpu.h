// The GPU kernels of ExactSum (optim/exact_sum.h), and the fixed-point arithmetic that they share
// with its CPU backend.
#pragma once

#include <cmath>

#include "device/matrix.h"

namespace drover::gpu {

inline constexpr float kUnitsPerOne = 0x1p40F;

// Adds `value` to the fixed-point sum `units`, and zeroes `value`. Returns false and adds nothing
// if the value is NaN, or its magnitude is `limit` units or more.
DROVER_DEVICE_FN bool AddTerm(float& value, int64_t& units, float limit) {
  const float scaled = value * kUnitsPerOne;
  const bool fits = std::fabs(scaled) < limit;
  units += static_cast<int64_t>(fits ? scaled : 0);
  value = 0;
  return fits;
}

// Returns the fixed-point sum `units` as fp32, and resets it to zero.
DROVER_DEVICE_FN float ExtractSum(int64_t& units) {
  const float sum = static_cast<float>(units) / kUnitsPerOne;
  units = 0;
  return sum;
}

// The arguments that both kernels share, and the division of the elements among threads.
struct ExactSumBuffers {
  static constexpr int kThreads = 256;
  static constexpr int kElementsPerThread = 4;
  // For dry runs: an element of `values` and one of `units` are each read and written.
  static constexpr int kBytesPerElement = 24;

  // [size]: the term to add, or the result.
  float* values;
  // [size + 1]: the sums, and then a flag that is nonzero if a term did not fit.
  int64_t* units;
  int64_t size;

  Grid grid() const { return {CeilDiv(size, int64_t{kThreads} * kElementsPerThread), kThreads}; }

  // Calls function(i) for each of this thread's elements, which are kThreads apart so that the
  // accesses of a warp coalesce.
  template <typename ThreadBlock, typename Function>
  DROVER_DEVICE_FN void ForEachThreadElement(const ThreadBlock& block,
                                             const Function& function) const {
    DROVER_UNROLLED(k, kElementsPerThread) {
      const int64_t i = (((block.index() * kElementsPerThread) + k) * kThreads) + block.thread();
      if (i < size && !SkipInDryRun(kBytesPerElement)) function(i);
    }
  }
};

// Computes units += values * 2^40 and zeroes `values`. Sets the overflow flag if an element is NaN
// or reaches `limit` units.
struct AddTermKernel {
  static constexpr int kMaxThreads = ExactSumBuffers::kThreads;
  ExactSumBuffers buffers;
  float limit;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    buffers.ForEachThreadElement(block, [&](int64_t i) {
      // Threads that set the overflow flag all write the same value, so their order does not
      // matter.
      if (!AddTerm(buffers.values[i], buffers.units[i], limit)) buffers.units[buffers.size] = 1;
    });
  }
};

// Overwrites `values` with units / 2^40 and zeroes `units`. If the overflow flag was set, it clears
// the flag and sets values[0] to NaN.
struct ExtractSumKernel {
  static constexpr int kMaxThreads = ExactSumBuffers::kThreads;
  ExactSumBuffers buffers;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    buffers.ForEachThreadElement(block, [&](int64_t i) {
      buffers.values[i] = ExtractSum(buffers.units[i]);
      if (i == 0 && ExtractSum(buffers.units[buffers.size]) > 0) buffers.values[0] = NAN;
    });
  }
};

}  // namespace drover::gpu
