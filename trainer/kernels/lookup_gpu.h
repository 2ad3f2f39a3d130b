#pragma once

#include "trainer/kernels/tiles_gpu.h"

namespace drover {

// SumLookups of lookup.h.
template <typename M>
struct LookupKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;

  struct Table {
    M rows;  // Undefined for a table that the model lacks.
    const int32_t* indices;

    DROVER_PORTABLE typename M::Pack Fetch(int64_t row, int column) const {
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
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    const auto fetch = [&](int64_t row) {
      return Packs{first.Fetch(row, strip.column), second.Fetch(row, strip.column),
                   third.Fetch(row, strip.column)};
    };
    strip.ForEachRow<M::kPacksInFlight>(fetch, [&](int64_t row, const Packs& packs) {
      Floats values = M::Widen(packs.first);
      DROVER_EACH(i) values[i] = values[i] + M::Widen(packs.second)[i] + M::Widen(packs.third)[i];
      sum.Store(row, strip.column, values);
    });
  }
};

}  // namespace drover
