// What the fast CPU kernels share. Each works on a few rows at a time, as floats in the first-level
// cache, so that its arithmetic is written once for every storage type.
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

// Of a matrix in fp32, bf16 or fp16 that is contiguous, or the transpose of one that is.
MatrixView HostView(const at::Tensor& matrix);

// The view of a contiguous [rows, width] tensor.
struct Rows : MatrixView {
  explicit Rows(const at::Tensor& tensor);

  int64_t count() const { return rows; }
  int64_t width() const { return columns; }
};

// The inner loop for `compute`'s products.
Tile TileFor(const Compute& compute);

// Calls function(row, a, b) for every row of `rows` in parallel, with two scratch rows.
template <typename Function>
void ForEachRow(const Rows& rows, const Function& function) {
  const int64_t grain = std::max<int64_t>(1, 16384 / rows.width());
  at::parallel_for(0, rows.count(), grain, [&](int64_t begin, int64_t end) {
    std::vector<float> a(rows.width());
    std::vector<float> b(rows.width());
    for (int64_t row = begin; row < end; ++row) function(row, std::span(a), std::span(b));
  });
}

// sums += values.
void AddRow(std::span<const float> values, std::span<float> sums);

float RowMax(std::span<const float> values);

struct Exponentials {
  float max;  // Of the values before.
  float sum;  // Of those after.
};

// Replaces `values` with exp(scale * (values - max)).
Exponentials Exponentiate(std::span<float> values, float scale = 1);

void ScaleRow(float factor, std::span<float> values);

}  // namespace drover
