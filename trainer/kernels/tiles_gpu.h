// Fused kernels that treat elements alike, and may add up columns. Each lane walks down a strip of
// rows, one pack wide, so it keeps its columns' sums in registers.
#pragma once

#include "optim/grid/matrix.h"
#include "trainer/kernels/arithmetic.h"

namespace drover {

class Tiles {
 public:
  static constexpr int kLanes = 256;

  // Strips are as tall as still leaves a large GPU enough lanes: each costs atomic additions.
  Tiles(int64_t rows, int64_t width)
      : rows_(rows),
        packs_(static_cast<int>(CeilDiv(width, kPack))),
        height_(static_cast<int>(std::clamp<int64_t>(rows * packs_ >> 17, 16, 64))) {}

  Grid grid() const { return {CeilDiv(CeilDiv(rows_, height_) * packs_, kLanes), kLanes}; }

  struct Strip {
    int64_t begin;  // At or beyond `end` in a lane that has no work.
    int64_t end;
    int column;
  };

  template <typename Team>
  DROVER_PORTABLE Strip Own(const Team& team) const {
    const int64_t tile = (team.index() * team.lanes()) + team.lane();
    const int64_t begin = tile / packs_ * height_;
    return {begin, begin + height_ < rows_ ? begin + height_ : rows_,
            kPack * static_cast<int>(tile % packs_)};
  }

 private:
  int64_t rows_;
  int packs_;
  int height_;
};

// `totals` is a row of fp32.
template <typename Team>
DROVER_PORTABLE void AddStripSums(const Team& team, Tiles::Strip strip, const Floats& sums,
                                  const Matrix& totals) {
  if (strip.begin >= strip.end) return;
  float* const address = static_cast<float*>(totals.data) + strip.column;
  const int left = totals.width - strip.column;
  if (Matrix::MovesWhole(address, left)) {
    team.AddFour(address, sums[0], sums[1], sums[2], sums[3]);
    team.AddFour(address + 4, sums[4], sums[5], sums[6], sums[7]);
    return;
  }
  DROVER_EACH(i) {
    if (i < left) team.Add(address + i, sums[i]);
  }
}

DROVER_PORTABLE void Drop(const DropoutMask& mask, int64_t row, int column, Floats& values) {
  if (mask.threshold == 0) return;
  const uint32_t start = mask.RowStart(row);
  DROVER_EACH(i) values[i] *= mask.Factor(start, column + i);
}

struct ColumnSumsKernel {
  static constexpr int kMostLanes = Tiles::kLanes;
  Tiles tiles;
  Matrix x, totals;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Tiles::Strip strip = tiles.Own(team);
    Floats sums{};
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      const Floats values = x.Load(row, strip.column);
      DROVER_EACH(i) sums[i] += values[i];
    }
    AddStripSums(team, strip, sums, totals);
  }
};

struct DropoutKernel {
  static constexpr int kMostLanes = Tiles::kLanes;
  Tiles tiles;
  DropoutMask mask;
  Matrix x;

  template <typename Team>
  DROVER_PORTABLE void Run(const Team& team) const {
    const Tiles::Strip strip = tiles.Own(team);
    for (int64_t row = strip.begin; row < strip.end; ++row) {
      Floats values = x.Load(row, strip.column);
      Drop(mask, row, strip.column, values);
      x.Store(row, strip.column, values);
    }
  }
};

}  // namespace drover
