#include "trainer/kernels/gemm/matrix_view.h"

#include <cstring>

#include "common/floats.h"
#include "common/simd.h"

namespace drover {
namespace {

DROVER_VECTORIZED void Widen(Element element, const uint16_t* from, std::span<float> to) {
  if (element == Element::kBf16) {
#pragma omp simd
    for (size_t i = 0; i < to.size(); ++i) to[i] = FromBf16(from[i]);
  } else {
    for (size_t i = 0; i < to.size(); ++i) to[i] = FromFp16(from[i]);
  }
}

DROVER_VECTORIZED void Narrow(Element element, std::span<const float> from, uint16_t* to) {
  if (element == Element::kBf16) {
#pragma omp simd
    for (size_t i = 0; i < from.size(); ++i) to[i] = ToBf16(from[i]);
  } else {
    for (size_t i = 0; i < from.size(); ++i) to[i] = ToFp16(from[i]);
  }
}

}  // namespace

void MatrixView::Read(int64_t row, std::span<float> values, int64_t column) const {
  if (element == Element::kFp32) {
    std::memcpy(values.data(), At(row, column), values.size_bytes());
  } else {
    Widen(element, static_cast<const uint16_t*>(At(row, column)), values);
  }
}

void MatrixView::Write(int64_t row, std::span<const float> values, int64_t column) const {
  if (element == Element::kFp32) {
    std::memcpy(At(row, column), values.data(), values.size_bytes());
  } else {
    Narrow(element, values, static_cast<uint16_t*>(At(row, column)));
  }
}

DROVER_VECTORIZED void AddRow(std::span<const float> values, std::span<float> sums) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) sums[i] += values[i];
}

}  // namespace drover
