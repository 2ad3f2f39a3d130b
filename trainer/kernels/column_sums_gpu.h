// The GPU kernels that sum the columns of a matrix, for trainer/kernels/column_sums.h.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
// A tile is one thread's share of the matrix: one pack wide, and one strip of rows tall.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Adds up the strips of `sums` in a fixed order, and accumulates the results into up to three fp32
// vectors, whose columns lie side by side in `sums`. Each thread block handles one pack of columns.
struct ColumnTotalsKernel {
  static constexpr int kMaxThreads = 256;
  StripSums sums;
  int strips;
  int packs;  // The number of packs in each of the three vectors.
  Matrix first, second, third;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const auto pack = static_cast<int>(block.index());
    FloatPack thread_sums{};
    for (int strip = block.thread(); strip < strips; strip += block.threads()) {
      const FloatPack values = sums.Load(strip, kPackSize * pack);
      DROVER_EACH(i) thread_sums[i] += values[i];
    }
    const FloatPack block_sums = block.Sum(thread_sums);
    if (block.thread() > 0) return;
    Matrix totals = first;
    if (pack >= packs) totals.data = pack < 2 * packs ? second.data : third.data;
    const int column = kPackSize * (pack % packs);
    FloatPack values = totals.Load(0, column);
    DROVER_EACH(i) values[i] += block_sums[i];
    totals.Store(0, column, values);
  }
};

// Overwrites `strip_sums` with the column sums of each strip of `x`, [rows, width].
template <typename M>
struct ColumnSumsKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  M x;
  StripSums strip_sums;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    if (tile.empty()) return;
    FloatPack sums{};
    tile.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return x.Fetch(row, tile.column); },
                                       [&](int64_t /*row*/, const typename M::Pack& pack) {
                                         const FloatPack values = M::Widen(pack);
                                         DROVER_EACH(i) sums[i] += values[i];
                                       });
    strip_sums.Store(tile.strip, tile.column, sums);
  }
};

}  // namespace drover::gpu
