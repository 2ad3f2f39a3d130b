// Helpers for the CPU backends. A CPU kernel converts one row at a time to fp32 in a buffer that
// stays in cache, so its arithmetic is written once for all storage dtypes.
#pragma once

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "device/compute.h"
#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/micro_kernel.h"
#include "trainer/kernels/gemm/parallel_for.h"

namespace drover {

// Returns a view of a CPU matrix in fp32, bf16 or fp16, which must be contiguous or the transpose
// of a contiguous matrix.
MatrixView HostView(const at::Tensor& matrix);

// A view of a contiguous [rows, width] CPU tensor, whose rows are read and written as fp32.
struct Rows : MatrixView {
  explicit Rows(const at::Tensor& tensor);

  int64_t count() const { return rows; }
  int64_t width() const { return columns; }

  // Reads `row` as MatrixView::Read does, and prefetches the same columns of a later one.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): either gives the same values.
  void Read(int64_t row, std::span<float> values, int64_t column = 0) const;
};

// Returns the GEMM micro-kernel for `compute`'s dtype on this processor.
MicroKernel MicroKernelFor(const Compute& compute);

// Returns two fp32 buffers of `width` each, which belong to this thread until it calls again.
std::array<std::span<float>, 2> ScratchRows(int64_t width);

// Calls function(row, a, b) for every row index of `rows`, in parallel. `a` and `b` are
// ScratchRows.
template <typename Function>
void ForEachRow(const Rows& rows, const Function& function) {
  constexpr int64_t kTaskElements = 1 << 15;
  const int threads = at::get_num_threads();
  const int64_t tasks = std::min(
      {rows.count(), CeilDiv(rows.count() * rows.width(), kTaskElements), 16 * int64_t{threads}});
  ParallelFor(tasks, threads, [&](int64_t task) {
    const auto [a, b] = ScratchRows(rows.width());
    const Range own = EvenSplit({0, rows.count()}, task, tasks);
    for (int64_t row = own.begin; row < own.end; ++row) function(row, a, b);
  });
}

// The column sums of each part of a matrix's rows, which are then added in order. The parts follow
// from the number of rows alone, so the total does not depend on the number of threads.
class PartialColumnSums {
 public:
  explicit PartialColumnSums(const Rows& rows)
      : rows_(rows.count()),
        width_(rows.width()),
        parts_(std::clamp<int64_t>(CeilDiv(rows_, 64), 1, 64)),
        sums_(parts_ * width_) {}

  int64_t parts() const { return parts_; }
  Range RowsOf(int64_t part) const { return EvenSplit({0, rows_}, part, parts_); }
  std::span<float> SumsOf(int64_t part) { return std::span(sums_).subspan(part * width_, width_); }

  // Adds the sums of all parts to the fp32 `total`.
  void AddTo(const at::Tensor& total) {
    for (int64_t part = 0; part < parts_; ++part) {
      AddRow(SumsOf(part), {total.data_ptr<float>(), static_cast<size_t>(width_)});
    }
  }

 private:
  int64_t rows_;
  int64_t width_;
  int64_t parts_;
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
