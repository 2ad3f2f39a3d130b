// Packs the two operands of a GEMM into the layouts that the micro-kernel reads, converting their
// elements as needed.
// A word is 32 bits of an operand: one fp32 value, or two bf16 values that are adjacent in K.
#pragma once

#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/micro_kernel.h"
#include "trainer/kernels/gemm/scratch.h"

namespace drover {

// The right operand, [K, N], packed into panels that are each one tile wide.
class RightOperand {
 public:
  // Packs `matrix`, replacing the previous contents.
  void Set(const MicroKernel& micro_kernel, const MatrixView& matrix);

  // Returns micro-kernel arguments with only the right operand filled in.
  Strip strip() const { return strip_; }
  int64_t columns() const { return columns_; }

 private:
  Scratch<PackedWord> memory_;
  Strip strip_;
  int64_t columns_ = 0;
};

// The left operand, [M, K]. It is packed only if the micro-kernel cannot read it in place as fast.
class LeftOperand {
 public:
  // Prepares `matrix`, which must stay alive for as long as this operand is used.
  void Set(const MicroKernel& micro_kernel, const MatrixView& matrix, int threads = 1);

  // Points `strip` at kTileRows rows from `row`, a multiple of kTileRows, starting at word `word`
  // of K. Rows past the end of the matrix repeat the last row.
  void Select(int64_t row, int64_t word, Strip& strip) const;

 private:
  Scratch<PackedWord> memory_;
  const PackedWord* first_ = nullptr;
  int64_t rows_ = 0;
  int64_t strip_stride_ = 0;
  int64_t row_stride_ = 0;
  int64_t word_stride_ = 0;
};

// Returns the number of words that `depth` elements of the K dimension occupy.
inline int64_t WordCount(const MicroKernel& micro_kernel, int64_t depth) {
  return micro_kernel.bf16_pairs ? CeilDiv(depth, 2) : depth;
}

}  // namespace drover
