// Helpers for the CPU backends. A CPU kernel converts one row at a time to fp32 in a buffer that
// stays in cache, so its arithmetic is written once for all storage dtypes.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "device/compute.h"
#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/micro_kernel.h"

namespace drover {

// Returns a view of a CPU matrix in fp32, bf16 or fp16, which must be contiguous or the transpose
// of a contiguous matrix.
MatrixView HostView(const at::Tensor& matrix);

// A view of a contiguous [rows, width] CPU tensor, whose rows are read and written as fp32.
struct Rows : MatrixView {
  explicit Rows(const at::Tensor& tensor);

  int64_t count() const { return rows; }
  int64_t width() const { return columns; }
};

// Returns the GEMM micro-kernel for `compute`'s dtype on this processor.
MicroKernel MicroKernelFor(const Compute& compute);

// Calls function(row, a, b) for every row index of `rows`, in parallel. `a` and `b` are fp32
// scratch buffers of one row each, private to the calling thread.
template <typename Function>
void ForEachRow(const Rows& rows, const Function& function) {
  const int64_t grain = std::max<int64_t>(1, 16384 / rows.width());
  at::parallel_for(0, rows.count(), grain, [&](int64_t begin, int64_t end) {
    std::vector<float> a(rows.width());
    std::vector<float> b(rows.width());
    for (int64_t row = begin; row < end; ++row) function(row, std::span(a), std::span(b));
  });
}

// Adds `values` to `sums`, element by element.
void AddRow(std::span<const float> values, std::span<float> sums);

float RowMax(std::span<const float> values);

// The row statistics that a softmax needs, as Exponentiate returns them.
struct Exponentials {
  float max;  // The largest of the inputs.
  float sum;  // The sum of the exponentials.
};

// Overwrites `values` with exp(scale * (values - max(values))).
Exponentials Exponentiate(std::span<float> values, float scale = 1);

void ScaleRow(float factor, std::span<float> values);

}  // namespace drover
