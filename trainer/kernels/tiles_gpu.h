// Divides a matrix among the threads of an elementwise GPU kernel.
//
// A pack is the 8 adjacent elements of a row that a thread loads at once (see device/matrix.h).
#pragma once

#include "device/matrix.h"

namespace drover::gpu {

// Splits a [rows, width] matrix into strips of rows, and each strip into tiles that are one pack
// wide. Each thread walks down one tile, so it can keep its columns' sums in registers. Adjacent
// threads take adjacent tiles, so their accesses coalesce.
class Tiles {
 public:
  static constexpr int kThreads = 256;

  // Each strip costs one row of partial column sums, so strips grow from 8 to 64 rows as far as
  // that leaves enough threads to fill a large GPU.
  Tiles(int64_t rows, int64_t width)
      : rows_(rows),
        packs_(static_cast<int>(CeilDiv(width, kPackSize))),
        height_(8 * static_cast<int>(std::clamp<int64_t>(rows * packs_ >> 20, 1, 8))) {}

  int64_t strips() const { return CeilDiv(rows_, height_); }
  Grid grid() const { return {CeilDiv(strips() * packs_, kThreads), kThreads}; }

  // One thread's work: the pack at `column` of rows [begin, end), which are strip number `strip`.
  struct Tile {
    int64_t strip;
    int64_t begin;
    int64_t end;
    int column;

    DROVER_DEVICE_FN bool empty() const { return begin >= end; }

    // Calls consume(row, fetch(row)) for each row. It fetches kRows rows before it consumes the
    // first, so that their loads are in flight together.
    template <int kRows, typename Fetch, typename Consume>
    DROVER_DEVICE_FN void ForEachRow(const Fetch& fetch, const Consume& consume) const {
      for (int64_t row = begin; row < end; row += kRows) {
        decltype(fetch(row)) fetched[kRows];
        DROVER_UNROLLED(k, kRows) fetched[k] = fetch(row + k < end ? row + k : end - 1);
        DROVER_UNROLLED(k, kRows) {
          if (row + k < end) consume(row + k, fetched[k]);
        }
      }
    }
  };

  // Returns the calling thread's tile, which is empty if the thread lies beyond the matrix.
  template <typename ThreadBlock>
  DROVER_DEVICE_FN Tile TileOf(const ThreadBlock& block) const {
    const int64_t tile = (block.index() * block.threads()) + block.thread();
    const int64_t strip = tile / packs_;
    const int64_t begin = strip * height_;
    return {strip, begin, begin + height_ < rows_ ? begin + height_ : rows_,
            kPackSize * static_cast<int>(tile - (strip * packs_))};
  }

 private:
  int64_t rows_;
  int packs_;
  int height_;
};

// The packs at one position of two matrices, fetched together.
template <typename M>
struct PackPair {
  typename M::Pack first, second;
};

// The column sums of each strip: [strips, width rounded up to whole packs], or several such
// matrices side by side. ColumnSums in trainer/kernels/column_sums.h adds up the strips.
using StripSums = PackedMatrix<float>;

}  // namespace drover::gpu
