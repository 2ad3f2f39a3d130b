#include "trainer/kernels/cpu_rows.h"

#include "common/simd.h"
#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/gemm/scratch.h"

namespace drover {

MatrixView HostView(const at::Tensor& matrix) {
  const at::ScalarType type = matrix.scalar_type();
  const bool transposed = !matrix.is_contiguous();
  TORCH_INTERNAL_ASSERT((!transposed || matrix.t().is_contiguous()) &&
                        (type == at::kFloat || type == at::kBFloat16 || type == at::kHalf));
  const Element half = type == at::kBFloat16 ? Element::kBf16 : Element::kFp16;
  return {.data = matrix.data_ptr(),
          .element = type == at::kFloat ? Element::kFp32 : half,
          .rows = matrix.size(0),
          .columns = matrix.size(1),
          .stride = matrix.size(transposed ? 0 : 1),
          .transposed = transposed};
}

Rows::Rows(const at::Tensor& tensor) : MatrixView(HostView(tensor)) {
  TORCH_INTERNAL_ASSERT(!transposed);
}

void Rows::Read(int64_t row, std::span<float> values, int64_t column) const {
  MatrixView::Read(row, values, column);
  constexpr int64_t kBytesAhead = 3 << 10;
  constexpr int64_t kMaxBytes = 6 << 10;  // The hardware prefetches the rest of a long row.
  const int64_t count = std::clamp<int64_t>(std::ssize(values), 1, kMaxBytes / element_size());
  const int64_t later = row + std::max<int64_t>(1, kBytesAhead / (count * element_size()));
  if (later < rows) Part({later, later + 1}, {column, column + count}).Prefetch();
}

std::array<std::span<float>, 2> ScratchRows(int64_t width) {
  thread_local Scratch<float> scratch;
  const int64_t stride = RoundUp(width, kCacheLineWords);
  float* const first = scratch.Reserve(2 * stride);
  return {std::span(first, width), std::span(first + stride, width)};
}

MicroKernel MicroKernelFor(const Compute& compute) {
  return (compute.emulate_avx512 ? EmulatedMicroKernel
                                 : BestMicroKernel)(compute.dtype == at::kBFloat16);
}

DROVER_VECTORIZED float RowMax(std::span<const float> values) {
  float max = values[0];
#pragma omp simd reduction(max : max)
  for (size_t i = 0; i < values.size(); ++i) max = values[i] > max ? values[i] : max;
  return max;
}

DROVER_VECTORIZED Exponentials Exponentiate(std::span<float> values, float scale) {
  const float max = RowMax(values);
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = Exp(scale * (values[i] - max));
    sum += values[i];
  }
  return {.max = max, .sum = sum};
}

DROVER_VECTORIZED void ScaleRow(float factor, std::span<float> values) {
#pragma omp simd
  for (size_t i = 0; i < values.size(); ++i) values[i] *= factor;
}

}  // namespace drover
