// Fused kernels that treat elements alike, and may add up columns. Each thread walks down a strip
// of rows, one pack wide, so it keeps its columns' sums in registers. It writes them to its strip's
// row of a table, and ColumnTotalsKernel then adds up that table's rows in a fixed order.
#pragma once

#include "device/matrix.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

class Tiles {
 public:
  static constexpr int kThreads = 256;

  // Strips are as tall as still leaves a large GPU enough threads: each costs a row of sums.
  Tiles(int64_t rows, int64_t width)
      : rows_(rows),
        packs_(static_cast<int>(CeilDiv(width, kPack))),
        height_(8 * static_cast<int>(std::clamp<int64_t>(rows * packs_ >> 20, 1, 8))) {}

  int64_t strips() const { return CeilDiv(rows_, height_); }
  Grid grid() const { return {CeilDiv(strips() * packs_, kThreads), kThreads}; }

  struct Strip {
    int64_t index;
    int64_t begin;
    int64_t end;
    int column;

    DROVER_PORTABLE bool empty() const { return begin >= end; }

    // Calls use(row, fetch(row)) for each row. It fetches kRows of them before it uses the first,
    // so that their loads are in flight together.
    template <int kRows, typename Fetch, typename TimeCategory>
    DROVER_PORTABLE void ForEachRow(const Fetch& fetch, const TimeCategory& use) const {
      for (int64_t row = begin; row < end; row += kRows) {
        decltype(fetch(row)) fetched[kRows];
        DROVER_UNROLLED(k, kRows) fetched[k] = fetch(row + k < end ? row + k : end - 1);
        DROVER_UNROLLED(k, kRows) {
          if (row + k < end) use(row + k, fetched[k]);
        }
      }
    }
  };

  // It is empty in a thread that has no work.
  template <typename ThreadBlock>
  DROVER_PORTABLE Strip Own(const ThreadBlock& block) const {
    const int64_t tile = (block.index() * block.threads()) + block.thread();
    const int64_t index = tile / packs_;
    const int64_t begin = index * height_;
    return {index, begin, begin + height_ < rows_ ? begin + height_ : rows_,
            kPack * static_cast<int>(tile - (index * packs_))};
  }

 private:
  int64_t rows_;
  int packs_;
  int height_;
};

// A pack of each of two matrices.
template <typename M>
struct PackPair {
  typename M::Pack first, second;
};

// [strips, width rounded up to packs], or several of those side by side.
using StripSums = PackedMatrix<float>;

// Adds the sums of a StripSums' columns to up to three rows of fp32, which are side by side in it.
// A thread block takes one pack of columns.
struct ColumnTotalsKernel {
  static constexpr int kMaxThreads = 256;
  StripSums sums;
  int strips;
  int packs;  // In each of the totals.
  Matrix first, second, third;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const auto pack = static_cast<int>(block.index());
    Floats own{};
    for (int strip = block.thread(); strip < strips; strip += block.threads()) {
      const Floats values = sums.Load(strip, kPack * pack);
      DROVER_EACH(i) own[i] += values[i];
    }
    const Floats all = block.Sum(own);
    if (block.thread() > 0) return;
    Matrix totals = first;
    if (pack >= packs) totals.data = pack < 2 * packs ? second.data : third.data;
    const int column = kPack * (pack % packs);
    Floats values = totals.Load(0, column);
    DROVER_EACH(i) values[i] += all[i];
    totals.Store(0, column, values);
  }
};

template <typename M>
struct ColumnSumsKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  M x;
  StripSums strip_sums;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    if (strip.empty()) return;
    Floats sums{};
    strip.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return x.Fetch(row, strip.column); },
                                        [&](int64_t /*row*/, const typename M::Pack& pack) {
                                          const Floats values = M::Widen(pack);
                                          DROVER_EACH(i) sums[i] += values[i];
                                        });
    strip_sums.Store(strip.index, strip.column, sums);
  }
};

// Puts three matrices side by side in `joined`, and sums its columns.
template <typename M>
struct JoinColumnsKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  M first, second, third, joined;
  StripSums strip_sums;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    if (strip.empty()) return;
    const int part = strip.column / first.width;
    const M source = part == 0 ? M(first) : part == 1 ? M(second) : M(third);
    const int column = strip.column - (part * first.width);
    Floats sums{};
    strip.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return source.Fetch(row, column); },
                                        [&](int64_t row, const typename M::Pack& pack) {
                                          const Floats values = M::Widen(pack);
                                          DROVER_EACH(i) sums[i] += values[i];
                                          joined.Store(row, strip.column, values);
                                        });
    strip_sums.Store(strip.index, strip.column, sums);
  }
};

DROVER_PORTABLE void Drop(const DropoutMask& mask, int64_t row, int column, Floats& values) {
  if (mask.threshold == 0) return;
  const uint32_t start = mask.RowStart(row);
  DROVER_EACH(i) values[i] *= mask.Factor(start, column + i);
}

template <typename M>
struct DropoutKernel {
  static constexpr int kMaxThreads = Tiles::kThreads;
  Tiles tiles;
  DropoutMask mask;
  M x;

  template <typename ThreadBlock>
  DROVER_PORTABLE void Run(const ThreadBlock& block) const {
    const Tiles::Strip strip = tiles.Own(block);
    strip.ForEachRow<M::kPacksInFlight>([&](int64_t row) { return x.Fetch(row, strip.column); },
                                        [&](int64_t row, const typename M::Pack& pack) {
                                          Floats values = M::Widen(pack);
                                          Drop(mask, row, strip.column, values);
                                          x.Store(row, strip.column, values);
                                        });
  }
};

}  // namespace drover
