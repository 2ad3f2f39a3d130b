#include "trainer/kernels/cpu_rows.h"

#include <cstring>

#include "common/simd.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {
namespace {

DROVER_VECTORIZED void Widen(const uint16_t* from, std::span<float> to) {
#pragma omp simd
  for (size_t i = 0; i < to.size(); ++i) to[i] = FromBf16(from[i]);
}

DROVER_VECTORIZED void Narrow(std::span<const float> from, uint16_t* to) {
#pragma omp simd
  for (size_t i = 0; i < from.size(); ++i) to[i] = ToBf16(from[i]);
}

}  // namespace

Rows::Rows(const at::Tensor& tensor)
    : data_(tensor.data_ptr()),
      bf16_(tensor.scalar_type() == at::kBFloat16),
      count_(tensor.size(0)),
      width_(tensor.size(1)) {
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous() && (bf16_ || tensor.scalar_type() == at::kFloat));
}

void Rows::Read(int64_t row, std::span<float> values, int64_t column) const {
  const int64_t offset = (row * width_) + column;
  if (bf16_) {
    Widen(static_cast<const uint16_t*>(data_) + offset, values);
  } else {
    std::memcpy(values.data(), static_cast<const float*>(data_) + offset, values.size_bytes());
  }
}

void Rows::Write(int64_t row, std::span<const float> values, int64_t column) const {
  const int64_t offset = (row * width_) + column;
  if (bf16_) {
    Narrow(values, static_cast<uint16_t*>(data_) + offset);
  } else {
    std::memcpy(static_cast<float*>(data_) + offset, values.data(), values.size_bytes());
  }
}

DROVER_VECTORIZED void AddRow(std::span<const float> values, std::span<float> sums) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) sums[i] += values[i];
}

DROVER_VECTORIZED float RowMax(std::span<const float> values) {
  float max = values[0];
#pragma omp simd reduction(max : max)
  for (size_t i = 0; i < values.size(); ++i) max = values[i] > max ? values[i] : max;
  return max;
}

DROVER_VECTORIZED Exponentials Exponentiate(std::span<float> values) {
  const float max = RowMax(values);
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = Exp(values[i] - max);
    sum += values[i];
  }
  return {.max = max, .sum = sum};
}

DROVER_VECTORIZED void ScaleRow(float factor, std::span<float> values) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factor;
}

}  // namespace drover
