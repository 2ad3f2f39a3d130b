// The GPU kernel of SumLookups in trainer/kernels/lookup.h.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
// A tile is one thread's share of the matrix: one pack wide, and one strip of rows tall.
#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover::gpu {

// Overwrites each row of `sum`, fp32 [rows, width], with the total of one entry from each of up to
// three embedding tables. Each thread handles one tile of a Tiles grid.
template <typename M>
struct LookupKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;

  struct Table {
    M rows;  // fp32 [entries, width]. An undefined table contributes zeros.
    // The entry to look up for each row of `sum`.
    const int32_t* indices;

    DROVER_DEVICE_FN typename M::Pack Fetch(int64_t row, int column) const {
      return rows.defined() ? rows.Fetch(indices[row], column) : typename M::Pack{};
    }
  };

  struct Packs {
    typename M::Pack first, second, third;
  };

  Tiles tiles;
  Table first, second, third;
  M sum;

  template <typename ThreadBlock>
  DROVER_DEVICE_FN void Run(const ThreadBlock& block) const {
    const Tiles::Tile tile = tiles.TileOf(block);
    const auto fetch = [&](int64_t row) {
      return Packs{first.Fetch(row, tile.column), second.Fetch(row, tile.column),
                   third.Fetch(row, tile.column)};
    };
    tile.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const Packs& packs) {
      FloatPack values = M::Widen(packs.first);
      DROVER_EACH(i) values[i] = values[i] + M::Widen(packs.second)[i] + M::Widen(packs.third)[i];
      sum.Store(row, tile.column, values);
    });
  }
};

}  // namespace drover::gpu
