#include "optim/exact_sum.h"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>

#include <atomic>
#include <cmath>
#include <utility>

#include "common/simd.h"

namespace drover {
namespace {

constexpr float kUnitsPerOne = 0x1p40F;
constexpr float kMaxUnits = 0x1p62F;
constexpr int64_t kGrain = 1 << 15;

// Returns how many values did not fit.
DROVER_VECTORIZED int64_t AddAndZero(float* values, int64_t* units, int64_t size, float limit) {
  int64_t misfits = 0;
  for (int64_t i = 0; i < size; ++i) {
    const float scaled = values[i] * kUnitsPerOne;
    const bool fits = std::fabs(scaled) < limit;
    units[i] += static_cast<int64_t>(fits ? scaled : 0);
    misfits += fits ? 0 : 1;
    values[i] = 0;
  }
  return misfits;
}

DROVER_VECTORIZED void RoundAndZero(int64_t* units, float* values, int64_t size) {
  for (int64_t i = 0; i < size; ++i) {
    values[i] = static_cast<float>(units[i]) / kUnitsPerOne;
    units[i] = 0;
  }
}

}  // namespace

ExactSum::ExactSum(int64_t size) : units_(at::zeros({size + 1}, at::kLong)) {}

void ExactSum::Take(const at::Tensor& term, int64_t max_terms) {
  auto* const values = term.data_ptr<float>();
  auto* const units = units_.data_ptr<int64_t>();
  const float limit = kMaxUnits / static_cast<float>(max_terms);
  std::atomic<int64_t> misfits = 0;
  at::parallel_for(0, term.numel(), kGrain, [&](int64_t begin, int64_t end) {
    misfits += AddAndZero(values + begin, units + begin, end - begin, limit);
  });
  units[term.numel()] += misfits;
}

void ExactSum::MoveTo(const at::Tensor& result) {
  auto* const values = result.data_ptr<float>();
  auto* const units = units_.data_ptr<int64_t>();
  at::parallel_for(0, result.numel(), kGrain, [&](int64_t begin, int64_t end) {
    RoundAndZero(units + begin, values + begin, end - begin);
  });
  if (std::exchange(units[result.numel()], 0) > 0) values[0] = NAN;
}

}  // namespace drover
