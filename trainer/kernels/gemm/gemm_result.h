// Small GEMMs on one thread, for kernels that divide their work among the threads themselves.
#pragma once

#include <algorithm>

#include "trainer/kernels/gemm/packing.h"

namespace drover {

// Computes out = left × right or, if `add`, out += left × right. `out` must not be transposed.
// It may be padded to whole tiles, and then its padding receives unspecified values.
inline void SmallGemm(const MicroKernel& micro_kernel, const MatrixView& left,
                      const RightOperand& right, const MatrixView& out, bool add = false) {
  thread_local LeftOperand operand;
  operand.Set(micro_kernel, left);
  Strip strip = right.strip();
  for (int64_t row = 0; row < out.rows; row += kTileRows) {
    operand.Select(row, 0, strip);
    strip.out = out.Part({row, std::min(row + kTileRows, out.rows)}, {0, out.columns});
    if (add) strip.addend = strip.out;
    micro_kernel.run(strip);
  }
}

// An fp32 matrix that receives the result of a SmallGemm, and reuses its memory.
class GemmResult {
 public:
  // Sets this matrix to left × right or, if `add`, accumulates that into it.
  void Multiply(const MicroKernel& micro_kernel, const MatrixView& left, const RightOperand& right,
                bool add = false) {
    // The matrix is padded to whole tiles, which the micro-kernel stores fastest. The extra cache
    // line keeps the rows from all mapping to the same cache set.
    const int64_t rows = RoundUp(left.rows, kTileRows);
    const int64_t columns = RoundUp(right.columns(), micro_kernel.width);
    const int64_t stride = columns + kCacheLineWords;
    const MatrixView padded{memory_.Reserve(rows * stride), Element::kFp32, rows, columns, stride};
    SmallGemm(micro_kernel, left, right, padded, add);
    view_ = padded.Part({0, left.rows}, {0, right.columns()});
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
  MatrixView view_;
};

}  // namespace drover
