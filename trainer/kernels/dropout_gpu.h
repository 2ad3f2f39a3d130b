// The GPU side of trainer/kernels/dropout.h: a kernel of its own, and a function for kernels that
// fuse dropout.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
// A tile is one thread's share of the matrix: one pack wide, and one strip of rows tall.
#pragma once

#include "trainer/kernels/arithmetic.h"
#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Applies dropout to `values`, the pack at `column` of `row`.
DROVER_DEVICE_FN void Drop(const DropoutMask& mask, int64_t row, int column, FloatPack& values) {
  if (mask.threshold == 0) return;
  const uint32_t start = mask.RowStart(row);
  DROVER_EACH(i) values[i] *= mask.Factor(start, column + i);
}

// Applies dropout to `x`, [rows, width], in place. Each thread handles one tile of a Tiles grid.
template <typename M>
struct DropoutKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  DropoutMask mask;
  M x;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    tile.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return x.Fetch(row, tile.column); },
                                       [&](int64_t row, const typename M::Pack& pack) {
                                         FloatPack values = M::Widen(pack);
                                         Drop(mask, row, tile.column, values);
                                         x.Store(row, tile.column, values);
                                       });
  }
};

}  // namespace drover::gpu
