#include "optim/exact_sum.h"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "common/simd.h"
#include "device/launch.h"
#include "optim/exact_sum_gpu.h"

namespace drover {
namespace {

// The bound on the magnitude of a whole sum, which leaves one bit of an int64 to spare.
constexpr float kMaxUnits = 0x1p62F;
constexpr int64_t kGrain = 1 << 15;

// Adds `values` to the fixed-point sums `units` and zeroes them. Returns how many values were too
// large or not finite.
DROVER_VECTORIZED int64_t AddAndZero(float* values, int64_t* units, int64_t size, float limit) {
  int64_t overflows = 0;
  for (int64_t i = 0; i < size; ++i) overflows += gpu::AddTerm(values[i], units[i], limit) ? 0 : 1;
  return overflows;
}

DROVER_VECTORIZED void RoundAndZero(int64_t* units, float* values, int64_t size) {
  for (int64_t i = 0; i < size; ++i) values[i] = gpu::ExtractSum(units[i]);
}

}  // namespace

ExactSum::ExactSum(const Compute& compute, int64_t size)
    : with_gpu_kernels_(compute.device.is_cuda() || compute.emulate_gpu),
      fixed_point_sum_(at::zeros({size + 1}, at::device(compute.device).dtype(at::kLong))) {}

void ExactSum::Accumulate(const at::Tensor& term, int64_t max_terms) {
  auto* const values = term.data_ptr<float>();
  auto* const units = fixed_point_sum_.data_ptr<int64_t>();
  const float limit = kMaxUnits / static_cast<float>(max_terms);
  if (with_gpu_kernels_) {
    const gpu::ExactSumBuffers buffers{values, units, term.numel()};
    return gpu::Launch(term.device(), buffers.grid(), gpu::AddTermKernel{buffers, limit});
  }
  std::atomic<int64_t> overflows = 0;
  at::parallel_for(0, term.numel(), kGrain, [&](int64_t begin, int64_t end) {
    overflows += AddAndZero(values + begin, units + begin, end - begin, limit);
  });
  units[term.numel()] += overflows;
}

void ExactSum::MoveTo(const at::Tensor& result) {
  auto* const values = result.data_ptr<float>();
  auto* const units = fixed_point_sum_.data_ptr<int64_t>();
  if (with_gpu_kernels_) {
    const gpu::ExactSumBuffers buffers{values, units, result.numel()};
    return gpu::Launch(result.device(), buffers.grid(), gpu::ExtractSumKernel{buffers});
  }
  at::parallel_for(0, result.numel(), kGrain, [&](int64_t begin, int64_t end) {
    RoundAndZero(units + begin, values + begin, end - begin);
  });
  if (std::exchange(units[result.numel()], 0) > 0) values[0] = NAN;
}

}  // namespace drover
