// The two sides of a product, laid out as a Tile reads them. Any element type serves either side.
#pragma once

#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/scratch.h"
#include "trainer/kernels/gemm/micro_kernel.h"

namespace drover {

// [depth, columns], copied into panels of the tile's width.
class RightOperand {
 public:
  void Set(const Tile& tile, const MatrixView& matrix);

  // Has all but the left operand and the sums.
  Strip strip() const { return strip_; }
  int64_t columns() const { return columns_; }

 private:
  Scratch<Lane> memory_;
  Strip strip_;
  int64_t columns_ = 0;
};

// [rows, depth]. It is read where it lies if that is no slower, so it must outlive its use.
class LeftOperand {
 public:
  void Set(const Tile& tile, const MatrixView& matrix, int threads = 1);

  // Points `strip` at the rows from `row`, a multiple of kTileRows, and the lanes from `lane`.
  // Past the last row, it repeats that.
  void Select(int64_t row, int64_t lane, Strip& strip) const;

 private:
  Scratch<Lane> memory_;
  const Lane* first_ = nullptr;
  int64_t rows_ = 0;
  int64_t strip_stride_ = 0;
  int64_t row_stride_ = 0;
  int64_t lane_stride_ = 0;
};

// How many lanes a sum of `depth` terms takes.
inline int64_t LaneCount(const Tile& tile, int64_t depth) {
  return tile.pairs ? CeilDiv(depth, 2) : depth;
}

}  // namespace drover
