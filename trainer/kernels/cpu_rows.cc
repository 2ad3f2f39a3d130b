#include "trainer/kernels/cpu_rows.h"

#include <cstring>

#include "common/simd.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {
namespace {

DROVER_VECTORIZED void Widen(at::ScalarType type, const uint16_t* from, std::span<float> to) {
  if (type == at::kBFloat16) {
#pragma omp simd
    for (size_t i = 0; i < to.size(); ++i) to[i] = FromBf16(from[i]);
  } else {
    for (size_t i = 0; i < to.size(); ++i) to[i] = FromFp16(from[i]);
  }
}

DROVER_VECTORIZED void Narrow(at::ScalarType type, std::span<const float> from, uint16_t* to) {
  if (type == at::kBFloat16) {
#pragma omp simd
    for (size_t i = 0; i < from.size(); ++i) to[i] = ToBf16(from[i]);
  } else {
    for (size_t i = 0; i < from.size(); ++i) to[i] = ToFp16(from[i]);
  }
}

}  // namespace

Rows::Rows(const at::Tensor& tensor)
    : data_(tensor.data_ptr()),
      type_(tensor.scalar_type()),
      count_(tensor.size(0)),
      width_(tensor.size(1)) {
  TORCH_INTERNAL_ASSERT(tensor.is_contiguous() &&
                        (type_ == at::kFloat || type_ == at::kBFloat16 || type_ == at::kHalf));
}

void Rows::Read(int64_t row, std::span<float> values, int64_t column) const {
  const int64_t offset = (row * width_) + column;
  if (type_ == at::kFloat) {
    std::memcpy(values.data(), static_cast<const float*>(data_) + offset, values.size_bytes());
  } else {
    Widen(type_, static_cast<const uint16_t*>(data_) + offset, values);
  }
}

void Rows::Write(int64_t row, std::span<const float> values, int64_t column) const {
  const int64_t offset = (row * width_) + column;
  if (type_ == at::kFloat) {
    std::memcpy(static_cast<float*>(data_) + offset, values.data(), values.size_bytes());
  } else {
    Narrow(type_, values, static_cast<uint16_t*>(data_) + offset);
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
