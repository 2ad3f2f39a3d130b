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
#include "trainer/kernels/gemm/parallel_for.h"
#include "trainer/kernels/gemm/scratch.h"

namespace drover {

// Returns a view of a CPU matrix in fp32, bf16 or fp16, which must be contiguous or the transpose
// of a contiguous matrix.
MatrixView HostView(const at::Tensor& matrix);

// A view of a contiguous [rows, width] CPU tensor, whose rows are read and written as fp32.
struct Rows : MatrixView {
  explicit Rows(const at::Tensor& tensor);

  int64_t count() const { return rows; }
  int64_t width() const { return columns; }

  // Reads `row`, and prefetches the same columns of a later one.
  void Read(int64_t row, std::span<float> values, int64_t column = 0) const;
};

// Returns the GEMM micro-kernel for `compute`'s dtype on this processor.
MicroKernel MicroKernelFor(const Compute& compute);

// Splits the rows of `rows` into `parts` ranges, and calls function(part, row, a, b) for each row,
// with the parts in parallel. `a` and `b` are fp32 scratch buffers of one row each.
template <typename Function>
void ForEachRowOfParts(const Rows& rows, int64_t parts, const Function& function) {
  ParallelFor(parts, at::get_num_threads(), [&](int64_t part) {
    thread_local Scratch<float> scratch;
    const int64_t stride = RoundUp(rows.width(), kLineWords);
    const std::span<float> a(scratch.Reserve(2 * stride), rows.width());
    const std::span<float> b(a.data() + stride, a.size());
    const Range own = EvenSplit({0, rows.count()}, part, parts);
    for (int64_t row = own.begin; row < own.end; ++row) function(part, row, a, b);
  });
}

// Calls function(row, a, b) for every row index of `rows`, in parallel.
template <typename Function>
void ForEachRow(const Rows& rows, const Function& function) {
  constexpr int64_t kPartElements = 1 << 15;
  const int64_t parts = std::min({rows.count(), CeilDiv(rows.count() * rows.width(), kPartElements),
                                  16 * int64_t{at::get_num_threads()}});
  ForEachRowOfParts(rows, parts,
                    [&](int64_t /*part*/, int64_t row, auto a, auto b) { function(row, a, b); });
}

// Column sums over the rows of a matrix, which are taken for a fixed number of parts and then added
// in order. So they do not depend on the number of threads.
class PartSums {
 public:
  explicit PartSums(const Rows& rows)
      : parts_(std::min<int64_t>(CeilDiv(rows.count(), 64), 64)),
        width_(rows.width()),
        sums_(parts_ * width_) {}

  int64_t parts() const { return parts_; }
  std::span<float> Of(int64_t part) { return std::span(sums_).subspan(part * width_, width_); }

  // Adds the sums of all parts to the fp32 `total`.
  void AddTo(const at::Tensor& total) {
    for (int64_t part = 0; part < parts_; ++part) {
      AddRow(Of(part), {total.data_ptr<float>(), static_cast<size_t>(width_)});
    }
  }

 private:
  int64_t parts_;
  int64_t width_;
  std::vector<float> sums_;
};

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
