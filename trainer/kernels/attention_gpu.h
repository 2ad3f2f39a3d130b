// The GPU kernel that follows the backward pass of LibTorch's fused attention. It assembles the QKV
// gradient from those of the query, key and value, and sums its columns for the bias's gradient.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
// A tile is one thread's share of the matrix: one pack wide, and one strip of rows tall.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Concatenates the columns of `first`, `second` and `third`, each [rows, width], into `joined`,
// [rows, 3 * width]. Overwrites `strip_sums` with the column sums of each strip of `joined`.
template <typename M>
struct JoinColumnsKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  M first, second, third, joined;
  StripSums strip_sums;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    if (tile.empty()) return;
    const int part = tile.column / first.width;
    const M source = part == 0 ? M(first) : part == 1 ? M(second) : M(third);
    const int column = tile.column - (part * first.width);
    FloatPack sums{};
    tile.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return source.Fetch(row, column); },
                                       [&](int64_t row, const typename M::Pack& pack) {
                                         const FloatPack values = M::Widen(pack);
                                         DROVER_EACH(i) sums[i] += values[i];
                                         joined.Store(row, tile.column, values);
                                       });
    strip_sums.Store(tile.strip, tile.column, sums);
  }
};

}  // namespace drover::gpu
