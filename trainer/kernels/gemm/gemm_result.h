// Small GEMMs on one thread, for kernels that divide their work among the threads themselves.
#pragma once

#include "trainer/kernels/gemm/packing.h"

namespace drover {

// An fp32 matrix that receives the result of a single-threaded GEMM, and reuses its memory.
class GemmResult {
 public:
  // Sets this matrix to left × right or, if `add`, accumulates that into it.
  void Multiply(const MicroKernel& micro_kernel, const MatrixView& left, const RightOperand& right,
                bool add = false) {
    Strip strip = right.strip();
    strip.add = add;
    // The extra cache line keeps the rows from all mapping to the same cache set.
    strip.sums_stride = (strip.tiles * micro_kernel.width) + 16;
    float* const sums = memory_.Reserve(RoundUp(left.rows, kTileRows) * strip.sums_stride);
    view_ = {sums, Element::kFp32, left.rows, right.columns(), strip.sums_stride};
    left_.Set(micro_kernel, left);
    for (int64_t row = 0; row < left.rows; row += kTileRows) {
      left_.Select(row, 0, strip);
      strip.sums = sums + (row * strip.sums_stride);
      micro_kernel.run(strip);
    }
  }

  void Store(const MatrixView& to) const {
    for (int64_t i = 0; i < view_.rows; ++i) to.Write(i, row(i));
  }

  const MatrixView& view() const { return view_; }

  std::span<float> row(int64_t i) const {
    return {static_cast<float*>(view_.At(i, 0)), static_cast<size_t>(view_.columns)};
  }

 private:
  Scratch<float> memory_;
  LeftOperand left_;
  MatrixView view_;
};

}  // namespace drover
