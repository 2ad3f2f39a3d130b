// A thread takes a block of the result. It packs a part of the right operand that fills half of its
// second-level cache, and runs every strip of the left operand past that. Packing is so cheap
// beside the arithmetic that weights are packed at each use, and no packed copy takes up memory.
#include "trainer/kernels/gemm/gemm.h"

#include <unistd.h>

#include <algorithm>

#include "common/simd.h"
#include "trainer/kernels/gemm/packing.h"

namespace drover {
namespace {

constexpr int64_t kMostLanes = 768;  // In one pass over a block.
constexpr int64_t kMostRows = 4096;

// Beside its arithmetic, a block costs as much as this many more rows for packing the right
// operand, and this many more columns for fetching the left one.
constexpr int64_t kPackingRows = 32;
constexpr int64_t kFetchingColumns = 8;

int64_t CacheBytes() {
  static const int64_t bytes = ::sysconf(_SC_LEVEL2_CACHE_SIZE);
  return std::clamp<int64_t>(bytes, 256 << 10, 2 << 20);
}

// Part `index` of `parts` of [0, size), cut at multiples of `unit`.
Range Cut(int64_t size, int64_t unit, int64_t index, int64_t parts) {
  const Range units = Share({0, CeilDiv(size, unit)}, index, parts);
  return {units.begin * unit, std::min(units.end * unit, size)};
}

// How many blocks the result has, each way.
struct Cuts {
  int64_t rows = 0;
  int64_t columns = 0;
};

// Of those with blocks of at most `panels`, the one with which the last thread finishes first.
Cuts ChooseCuts(const Tile& tile, const MatrixView& out, int64_t panels, int threads) {
  const int64_t strips = CeilDiv(out.rows, kTileRows);
  const int64_t tiles = CeilDiv(out.columns, tile.width);
  const auto cost = [&](Cuts cuts) {
    return CeilDiv(cuts.rows * cuts.columns, threads) *
           ((CeilDiv(strips, cuts.rows) * kTileRows) + kPackingRows) *
           ((CeilDiv(tiles, cuts.columns) * tile.width) + kFetchingColumns);
  };
  const Cuts fewest{CeilDiv(out.rows, kMostRows), CeilDiv(tiles, panels)};
  Cuts best = fewest;
  for (int64_t columns = fewest.columns; columns <= std::min(tiles, fewest.columns + threads);
       ++columns) {
    const int64_t rounds = CeilDiv(fewest.rows * columns, threads);
    for (const int64_t places : {rounds * threads, (rounds + 1) * threads}) {
      const Cuts cuts{std::min(strips, places / columns), columns};
      if (cost(cuts) < cost(best)) best = cuts;
    }
  }
  return best;
}

DROVER_VECTORIZED void Add(const float* values, std::span<float> sums) {
#pragma omp simd
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[i];
}

class Multiplication {
 public:
  Multiplication(const Tile& tile, const Product& product, const LeftOperand& left, int threads)
      : tile_(tile), product_(product), left_(left) {
    const int64_t lanes = LaneCount(tile, product.left.columns);
    passes_ = CeilDiv(lanes, kMostLanes);
    const int64_t panel_bytes = CeilDiv(lanes, passes_) * tile.width * int64_t{sizeof(Lane)};
    const int64_t panels = std::clamp<int64_t>(CacheBytes() / 2 / panel_bytes, 1, 512 / tile.width);
    cuts_ = ChooseCuts(tile, product.out, panels, threads);
  }

  int64_t blocks() const { return cuts_.rows * cuts_.columns; }

  void Compute(int64_t block) const {
    thread_local RightOperand right;
    thread_local Scratch<float> scratch;
    const MatrixView& out = product_.out;
    const Range rows = Cut(out.rows, kTileRows, block / cuts_.columns, cuts_.rows);
    const Range columns = Cut(out.columns, tile_.width, block % cuts_.columns, cuts_.columns);
    const int64_t stride = RoundUp(columns.size(), tile_.width);
    // With one pass, a strip is finished at once, and the next takes its place.
    const int64_t kept_stride = passes_ > 1 ? stride : 0;
    float* const old_row =
        scratch.Reserve(((1 + kTileRows) * stride) + (rows.size() * kept_stride));

    for (int64_t pass = 0; pass < passes_; ++pass) {
      const Range depth = Cut(product_.right.rows, 2, pass, passes_);
      right.Set(tile_, product_.right.Part(depth, columns));
      Strip strip = right.strip();
      strip.sums_stride = stride;
      strip.add = pass > 0;
      const bool last = pass + 1 == passes_;
      for (int64_t row = rows.begin; row < rows.end; row += kTileRows) {
        const Range of_strip{row, std::min(row + kTileRows, rows.end)};
        left_.Select(row, LaneCount(tile_, depth.begin), strip);
        strip.sums = old_row + stride + ((row - rows.begin) * kept_stride);
        if (last) Prefetch(out.Part(of_strip, columns));
        tile_.multiply(strip);
        if (last) Finish(strip, of_strip, columns, old_row);
      }
    }
  }

 private:
  static void Prefetch(const MatrixView& part) {
    for (int64_t row = 0; row < part.rows; ++row) {
      for (int64_t column = 0; column < part.columns; column += 64 / part.element_size()) {
        __builtin_prefetch(part.At(row, column));
      }
    }
  }

  void Finish(const Strip& strip, Range rows, Range columns, float* old_row) const {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const std::span<float> sums(strip.sums + ((row - rows.begin) * strip.sums_stride),
                                  columns.size());
      if (product_.bias != nullptr) Add(product_.bias + columns.begin, sums);
      if (product_.accumulate) {
        product_.out.Read(row, {old_row, sums.size()}, columns.begin);
        Add(old_row, sums);
      }
      product_.out.Write(row, sums, columns.begin);
    }
  }

  const Tile& tile_;
  const Product& product_;
  const LeftOperand& left_;
  int64_t passes_;
  Cuts cuts_;
};

}  // namespace

void Multiply(const Tile& tile, const Product& product, int threads) {
  if (product.out.rows == 0 || product.out.columns == 0) return;
  thread_local LeftOperand left;
  left.Set(tile, product.left, threads);
  const Multiplication work(tile, product, left, threads);
#pragma omp parallel for schedule(dynamic) num_threads(threads) if (threads > 1)
  for (int64_t block = 0; block < work.blocks(); ++block) work.Compute(block);
}

}  // namespace drover
