// Here both operands are [lines, depth]: a line is a row of the left one or a column of the right.
#include "trainer/kernels/gemm/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/floats.h"
#include "common/simd.h"

namespace drover {
namespace {

constexpr int64_t kChunk = 384;  // Lanes converted at once: whole strips, panels and squares.
constexpr int64_t kRowsAhead = 8;

// Up to this many lanes, a cache line for each still fits the first level.
constexpr int64_t kDeepestInPlace = 256;

using Chunk = std::array<Lane, kChunk>;

bool HoldsLanes(const Tile& tile, const MatrixView& matrix) {
  if (!tile.pairs) return matrix.element == Element::kFp32;
  return matrix.element == Element::kBf16 && !matrix.transposed && matrix.columns % 2 == 0 &&
         matrix.stride % 2 == 0 && reinterpret_cast<uintptr_t>(matrix.data) % sizeof(Lane) == 0;
}

// Copies `count` elements of a row, as floats or bf16. There is none in fp16 to make pairs of.
void Convert(const Tile& tile, const MatrixView& stored, int64_t row, Range columns, void* to) {
  void* const from = stored.At(row, columns.begin);
  const auto count = static_cast<size_t>(columns.size());
  if (!tile.pairs) {
    stored.Read(row, {static_cast<float*>(to), count}, columns.begin);
  } else if (stored.element == Element::kBf16) {
    std::memcpy(to, from, 2 * count);
  } else {
    MatrixView{to, Element::kBf16}.Write(0, {static_cast<const float*>(from), count});
  }
}

// Some lanes of one line of a matrix that is not transposed.
void LanesOfLine(const Tile& tile, const MatrixView& matrix, int64_t line, Range lanes, Lane* to) {
  const int terms = tile.pairs ? 2 : 1;
  to[lanes.size() - 1] = 0;  // The other half of an odd depth's last pair.
  Convert(tile, matrix, line, {terms * lanes.begin, std::min(terms * lanes.end, matrix.columns)},
          to);
}

uint32_t Bf16Bits(uint16_t value) { return value; }
uint32_t Bf16Bits(float value) { return ToBf16(value); }

template <typename T>
void Pair(const MatrixView& matrix, int64_t lane, Range lines, Lane* to) {
  const bool whole = (2 * lane) + 1 < matrix.columns;
  const auto* const low = static_cast<const T*>(matrix.At(lines.begin, 2 * lane));
  const T* const high = whole ? low + matrix.stride : low;
  const uint32_t kept = whole ? 0xFFFFFFFF : 0xFFFF;
#pragma omp simd
  for (int64_t i = 0; i < lines.size(); ++i) {
    to[i] = (Bf16Bits(low[i]) | (Bf16Bits(high[i]) << 16)) & kept;
  }
}

// One lane of some lines of a transposed matrix. Its rows are far apart, so it asks ahead for them.
const Lane* LaneOfLines(const Tile& tile, const MatrixView& matrix, int64_t lane, Range lines,
                        Chunk& chunk) {
  const int terms = tile.pairs ? 2 : 1;
  for (int64_t k = terms * lane; k < terms * (lane + 1); ++k) {
    const auto* later = static_cast<const char*>(
        matrix.At(lines.begin, std::min(k + kRowsAhead, matrix.columns - 1)));
    for (int64_t i = 0; i < lines.size() * matrix.element_size(); i += 64) {
      __builtin_prefetch(later + i);
    }
  }
  if (!tile.pairs) {
    Convert(tile, matrix.Transposed(), lane, lines, chunk.data());
  } else if (matrix.element == Element::kBf16) {
    Pair<uint16_t>(matrix, lane, lines, chunk.data());
  } else {
    Pair<float>(matrix, lane, lines, chunk.data());
  }
  return chunk.data();
}

// Writes some lines and lanes of a transposed matrix as [panels, lanes, width], kPiece lines at a
// time.
template <int kPiece>
void Deal(const Tile& tile, const MatrixView& matrix, Range lines, Range some_lanes, int64_t width,
          Lane* panels) {
  const int64_t lanes = LaneCount(tile, matrix.columns);
  Chunk chunk{};  // What lies beyond the last line stays zero.
  for (int64_t lane = some_lanes.begin; lane < some_lanes.end; ++lane) {
    const Lane* from = LaneOfLines(tile, matrix, lane, lines, chunk);
    Lane* to = panels + (lines.begin * lanes) + (lane * width);
    for (int64_t line = lines.begin; line < lines.end; line += width, to += lanes * width) {
      for (int64_t i = 0; i < width; i += kPiece, from += kPiece) {
        std::memcpy(to + i, from, kPiece * sizeof(Lane));
      }
    }
  }
}

Range ChunkFrom(int64_t begin, int64_t end) { return {begin, std::min(begin + kChunk, end)}; }

DROVER_VECTORIZED void DealLeft(const Tile& tile, const MatrixView& matrix, int64_t line,
                                Range lanes, Lane* strips) {
  Deal<kTileRows>(tile, matrix, ChunkFrom(line, matrix.rows), lanes, kTileRows, strips);
}

DROVER_VECTORIZED void DealRight(const Tile& tile, const MatrixView& matrix, Lane* panels) {
  for (int64_t line = 0; line < matrix.rows; line += kChunk) {
    Deal<16>(tile, matrix, ChunkFrom(line, matrix.rows), {0, LaneCount(tile, matrix.columns)},
             tile.width, panels);
  }
}

using Eight [[gnu::vector_size(32), gnu::aligned(4)]] = uint32_t;
using EightLines = std::array<const Lane*, 8>;

// Each round zips every vector with another: by single lanes, by two, and then by halves.
void TransposeSquare(const EightLines& from, int64_t lane, Lane* to, int64_t stride) {
  Eight a[8];
  Eight b[8];
  for (int i = 0; i < 8; ++i) a[i] = *reinterpret_cast<const Eight*>(from[i] + lane);
  for (int i = 0; i < 8; i += 2) {
    b[i] = __builtin_shufflevector(a[i], a[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
    b[i + 1] = __builtin_shufflevector(a[i], a[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
  }
  for (int i = 0; i < 8; i += 2) {
    const int first = (i / 4 * 4) + (i / 2 % 2);
    a[i] = __builtin_shufflevector(b[first], b[first + 2], 0, 1, 8, 9, 4, 5, 12, 13);
    a[i + 1] = __builtin_shufflevector(b[first], b[first + 2], 2, 3, 10, 11, 6, 7, 14, 15);
  }
  for (int i = 0; i < 4; ++i) {
    *reinterpret_cast<Eight*>(to + (i * stride)) =
        __builtin_shufflevector(a[i], a[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    *reinterpret_cast<Eight*>(to + ((i + 4) * stride)) =
        __builtin_shufflevector(a[i], a[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

// Writes a matrix that is not transposed as [panels, lanes, width].
DROVER_VECTORIZED void TransposeRight(const Tile& tile, const MatrixView& matrix, Lane* panels) {
  static constexpr Chunk kZeros{};
  const int64_t lanes = LaneCount(tile, matrix.columns);
  const int64_t width = tile.width;
  const bool in_place = HoldsLanes(tile, matrix);
  std::array<Chunk, 8> converted;
  for (int64_t first = 0; first < RoundUp(matrix.rows, width); first += 8) {
    for (int64_t lane = 0; lane < lanes; lane += kChunk) {
      const Range part = ChunkFrom(lane, lanes);
      EightLines from{};
      for (int i = 0; i < 8; ++i) {
        if (first + i >= matrix.rows) {
          from[i] = kZeros.data();
        } else if (in_place) {
          from[i] = static_cast<const Lane*>(matrix.At(first + i, 0)) + lane;
        } else {
          LanesOfLine(tile, matrix, first + i, part, converted[i].data());
          from[i] = converted[i].data();
        }
      }
      Lane* const to = panels + (((first / width * lanes) + lane) * width) + (first % width);
      int64_t k = 0;
      for (; k + 8 <= part.size(); k += 8) TransposeSquare(from, k, to + (k * width), width);
      for (; k < part.size(); ++k) {
        for (int i = 0; i < 8; ++i) to[(k * width) + i] = from[i][k];
      }
    }
  }
}

}  // namespace

void RightOperand::Set(const Tile& tile, const MatrixView& matrix) {
  strip_ = {.tiles = CeilDiv(matrix.columns, tile.width), .lanes = LaneCount(tile, matrix.rows)};
  Lane* const panels = memory_.Reserve(strip_.tiles * strip_.lanes * tile.width);
  (matrix.transposed ? TransposeRight : DealRight)(tile, matrix.Transposed(), panels);
  strip_.right = panels;
  columns_ = matrix.columns;
}

void LeftOperand::Set(const Tile& tile, const MatrixView& matrix, int threads) {
  const int64_t lanes = LaneCount(tile, matrix.columns);
  rows_ = matrix.rows;
  if (HoldsLanes(tile, matrix) && (!matrix.transposed || lanes <= kDeepestInPlace)) {
    const int64_t stride = LaneCount(tile, matrix.stride);
    first_ = static_cast<const Lane*>(matrix.data);
    row_stride_ = matrix.transposed ? 1 : stride;
    lane_stride_ = matrix.transposed ? stride : 1;
    strip_stride_ = kTileRows * row_stride_;
    return;
  }
  Lane* const copy = memory_.Reserve(RoundUp(rows_, kTileRows) * lanes);
  first_ = copy;
  row_stride_ = matrix.transposed ? 1 : lanes;
  lane_stride_ = matrix.transposed ? kTileRows : 1;
  strip_stride_ = kTileRows * lanes;
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (int part = 0; part < threads; ++part) {
    if (matrix.transposed) {
      const Range own = Share({0, lanes}, part, threads);
      for (int64_t line = 0; line < rows_; line += kChunk) DealLeft(tile, matrix, line, own, copy);
      continue;
    }
    const Range own = Share({0, rows_}, part, threads);
    for (int64_t line = own.begin; line < own.end; ++line) {
      LanesOfLine(tile, matrix, line, {0, lanes}, copy + (line * lanes));
    }
  }
}

void LeftOperand::Select(int64_t row, int64_t lane, Strip& strip) const {
  const Lane* const first = first_ + (row / kTileRows * strip_stride_) + (lane * lane_stride_);
  for (int64_t i = 0; i < kTileRows; ++i) {
    strip.left[i] = first + (std::min(i, rows_ - 1 - row) * row_stride_);
  }
  strip.left_step = lane_stride_;
}

}  // namespace drover
