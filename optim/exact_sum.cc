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

constexpr float kMaxUnits = 0x1p62F;
constexpr int64_t kGrain = 1 << 15;

// Returns how many values did not fit.
DROVER_VECTORIZED int64_t AddAndZero(float* values, int64_t* units, int64_t size, float limit) {
  int64_t misfits = 0;
  for (int64_t i = 0; i < size; ++i) misfits += TakeTerm(values[i], units[i], limit) ? 0 : 1;
  return misfits;
}

DROVER_VECTORIZED void RoundAndZero(int64_t* units, float* values, int64_t size) {
  for (int64_t i = 0; i < size; ++i) values[i] = TakeSum(units[i]);
}

}  // namespace

ExactSum::ExactSum(const Compute& compute, int64_t size)
    : with_gpu_kernels_(compute.device.is_cuda() || compute.emulate_gpu),
      units_(at::zeros({size + 1}, at::device(compute.device).dtype(at::kLong))) {}

void ExactSum::Take(const at::Tensor& term, int64_t max_terms) {
  auto* const values = term.data_ptr<float>();
  auto* const units = units_.data_ptr<int64_t>();
  const float limit = kMaxUnits / static_cast<float>(max_terms);
  if (with_gpu_kernels_) {
    const ExactSumBuffers buffers{values, units, term.numel()};
    return Launch(term.device(), buffers.grid(), TakeTermKernel{buffers, limit});
  }
  std::atomic<int64_t> misfits = 0;
  at::parallel_for(0, term.numel(), kGrain, [&](int64_t begin, int64_t end) {
    misfits += AddAndZero(values + begin, units + begin, end - begin, limit);
  });
  units[term.numel()] += misfits;
}

void ExactSum::MoveTo(const at::Tensor& result) {
  auto* const values = result.data_ptr<float>();
  auto* const units = units_.data_ptr<int64_t>();
  if (with_gpu_kernels_) {
    const ExactSumBuffers buffers{values, units, result.numel()};
    return Launch(result.device(), buffers.grid(), TakeSumKernel{buffers});
  }
  at::parallel_for(0, result.numel(), kGrain, [&](int64_t begin, int64_t end) {
    RoundAndZero(units + begin, values + begin, end - begin);
  });
  if (std::exchange(units[result.numel()], 0) > 0) values[0] = NAN;
}

}  // namespace drover
