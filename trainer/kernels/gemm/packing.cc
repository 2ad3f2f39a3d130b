// The functions in this file view both GEMM operands as [lines, K], where a line is a row of the
// left operand or a column of the right one. K is counted in 32-bit words, each of which holds one
// fp32 value or two bf16 values. A panel is as many lines as the micro-kernel reads together.
#include "trainer/kernels/gemm/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/floats.h"
#include "common/simd.h"
#include "trainer/kernels/gemm/parallel_for.h"

namespace drover {
namespace {

// The number of words converted at once: a multiple of 8, and of the tile's height and width.
constexpr int64_t kChunk = 384;
// A transposed matrix is packed this many words at a time, which fill whole cache lines of a panel.
constexpr int64_t kWordsAtOnce = 8;
// A thread packs at most about this many words of a chunk of the left operand in one task.
constexpr int64_t kTaskWords = 256;

// A transposed left operand is read in place, without packing, if K has at most this many words.
// Each word is on its own cache line, and this many lines still fit in L1.
constexpr int64_t kMaxWordsInPlace = 256;

using WordChunk = std::array<PackedWord, kChunk>;

// Returns whether `matrix` is already stored as the words that the micro-kernel reads.
bool HoldsWords(const MicroKernel& micro_kernel, const MatrixView& matrix) {
  if (!micro_kernel.bf16_pairs) return matrix.element == Element::kFp32;
  return matrix.element == Element::kBf16 && !matrix.transposed && matrix.columns % 2 == 0 &&
         matrix.stride % 2 == 0 &&
         reinterpret_cast<uintptr_t>(matrix.data) % sizeof(PackedWord) == 0;
}

// Copies `columns` of one row to `to`, as fp32 or, for a micro-kernel that takes bf16 pairs, as
// bf16. Such a micro-kernel is never given fp16.
void Convert(const MicroKernel& micro_kernel, const MatrixView& stored, int64_t row, Range columns,
             void* to) {
  void* const from = stored.At(row, columns.begin);
  const auto count = static_cast<size_t>(columns.size());
  if (!micro_kernel.bf16_pairs) {
    stored.Read(row, {static_cast<float*>(to), count}, columns.begin);
  } else if (stored.element == Element::kBf16) {
    std::memcpy(to, from, 2 * count);
  } else {
    MatrixView{to, Element::kBf16}.Write(0, {static_cast<const float*>(from), count});
  }
}

// Writes the range `words` of one line to `to`. `matrix` must not be transposed.
void WordsOfLine(const MicroKernel& micro_kernel, const MatrixView& matrix, int64_t line,
                 Range words, PackedWord* to) {
  const int terms = micro_kernel.bf16_pairs ? 2 : 1;
  to[words.size() - 1] = 0;  // If K is odd, the second half of the last bf16 pair must be zero.
  Convert(micro_kernel, matrix, line,
          {terms * words.begin, std::min(terms * words.end, matrix.columns)}, to);
}

uint32_t Bf16Bits(uint16_t value) { return value; }
uint32_t Bf16Bits(float value) { return ToBf16(value); }

// Writes word number `word` of each of `lines` to `to`, by pairing two elements that are adjacent
// in K as bf16. `matrix` must be transposed.
template <typename T>
void PairAsBf16(const MatrixView& matrix, int64_t word, Range lines, PackedWord* to) {
  const bool whole = (2 * word) + 1 < matrix.columns;
  const auto* const low = static_cast<const T*>(matrix.At(lines.begin, 2 * word));
  const T* const high = whole ? low + matrix.stride : low;
  const uint32_t kept = whole ? 0xFFFFFFFF : 0xFFFF;
#pragma omp simd
  for (int64_t i = 0; i < lines.size(); ++i) {
    to[i] = (Bf16Bits(low[i]) | (Bf16Bits(high[i]) << 16)) & kept;
  }
}

// Writes word number `word` of each of `lines` to `to`. `matrix` must be transposed, so successive
// values of K are far apart in memory, and later ones are prefetched.
void WordOfLines(const MicroKernel& micro_kernel, const MatrixView& matrix, int64_t word,
                 Range lines, PackedWord* to) {
  const int terms = micro_kernel.bf16_pairs ? 2 : 1;
  const int64_t later = terms * (word + kWordsAtOnce);
  if (later + terms <= matrix.columns) {
    matrix.Transposed().Part({later, later + terms}, lines).Prefetch();
  }
  if (!micro_kernel.bf16_pairs) {
    Convert(micro_kernel, matrix.Transposed(), word, lines, to);
  } else if (matrix.element == Element::kBf16) {
    PairAsBf16<uint16_t>(matrix, word, lines, to);
  } else {
    PairAsBf16<float>(matrix, word, lines, to);
  }
}

Range ChunkFrom(int64_t begin, int64_t end) { return {begin, std::min(begin + kChunk, end)}; }

// The destination of packing: panels of [words, width], which start `stride` words apart.
struct Panels {
  PackedWord* data;
  int64_t width;
  int64_t stride;
};

// Packs a chunk of `lines` and a range of `words` of a transposed matrix. Each copy moves kPiece
// lines, of which a panel's width is a multiple.
template <int kPiece>
void PackTransposed(const MicroKernel& micro_kernel, const MatrixView& matrix, Range lines,
                    Range words, const Panels panels) {
  alignas(64) std::array<WordChunk, kWordsAtOnce> chunks;
  for (WordChunk& chunk : chunks) {  // Zeros pad the last panel.
    std::fill(chunk.begin() + lines.size(), chunk.begin() + RoundUp(lines.size(), panels.width), 0);
  }
  for (int64_t word = words.begin; word < words.end; word += kWordsAtOnce) {
    const int64_t count = std::min(kWordsAtOnce, words.end - word);
    for (int64_t k = 0; k < count; ++k) {
      WordOfLines(micro_kernel, matrix, word + k, lines, chunks[k].data());
    }
    PackedWord* to =
        panels.data + (lines.begin / panels.width * panels.stride) + (word * panels.width);
    for (int64_t line = 0; line < lines.size(); line += panels.width, to += panels.stride) {
      if constexpr (kPiece == kTileRows) {
        // The left operand has too many panels for the hardware to prefetch each one's next words.
        constexpr int64_t kBatch = kWordsAtOnce * kTileRows;
        for (int64_t i = 0; i < kBatch; i += kCacheLineWords) PrefetchLine(to + kBatch + i);
      }
      for (int64_t i = 0; i < panels.width; i += kPiece) {
#pragma GCC unroll 8
        for (int64_t k = 0; k < kWordsAtOnce; ++k) {
          if (k == count) break;
          std::memcpy(to + (k * panels.width) + i, &chunks[k][line + i],
                      kPiece * sizeof(PackedWord));
        }
      }
    }
  }
}

DROVER_VECTORIZED void PackLeft(const MicroKernel& micro_kernel, const MatrixView& matrix,
                                Range lines, Range words, PackedWord* strips, int64_t stride) {
  PackTransposed<kTileRows>(micro_kernel, matrix, lines, words, {strips, kTileRows, stride});
}

DROVER_VECTORIZED void PackRight(const MicroKernel& micro_kernel, const MatrixView& matrix,
                                 PackedWord* panels) {
  const int64_t words = WordCount(micro_kernel, matrix.columns);
  for (int64_t line = 0; line < matrix.rows; line += kChunk) {
    PackTransposed<16>(micro_kernel, matrix, ChunkFrom(line, matrix.rows), {0, words},
                       {panels, micro_kernel.width, words * micro_kernel.width});
  }
}

using EightWords [[gnu::vector_size(32), gnu::aligned(4)]] = uint32_t;
using EightLines = std::array<const PackedWord*, 8>;

// Transposes an 8x8 block, the eight words from index `word` on of each line in `from`, into rows
// of `to` that are `stride` apart. The three rounds interleave single words, pairs and then halves.
void Transpose8x8(const EightLines& from, int64_t word, PackedWord* to, int64_t stride) {
  EightWords a[8];
  EightWords b[8];
  for (int i = 0; i < 8; ++i) a[i] = *reinterpret_cast<const EightWords*>(from[i] + word);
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
    *reinterpret_cast<EightWords*>(to + (i * stride)) =
        __builtin_shufflevector(a[i], a[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
    *reinterpret_cast<EightWords*>(to + ((i + 4) * stride)) =
        __builtin_shufflevector(a[i], a[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
  }
}

// Packs a matrix that is not transposed into `panels`, laid out as [panels, words, tile width].
DROVER_VECTORIZED void TransposeAndPackRight(const MicroKernel& micro_kernel,
                                             const MatrixView& matrix, PackedWord* panels) {
  static constexpr WordChunk kZeros{};
  const int64_t words = WordCount(micro_kernel, matrix.columns);
  const int64_t width = micro_kernel.width;
  const bool in_place = HoldsWords(micro_kernel, matrix);
  std::array<WordChunk, 8> converted;
  for (int64_t first = 0; first < RoundUp(matrix.rows, width); first += 8) {
    for (int64_t word = 0; word < words; word += kChunk) {
      const Range part = ChunkFrom(word, words);
      if (first + 16 <= matrix.rows) {
        const int terms = micro_kernel.bf16_pairs ? 2 : 1;
        matrix.Part({first + 8, first + 16}, {terms * part.begin, terms * part.end}).Prefetch();
      }
      EightLines from{};
      for (int i = 0; i < 8; ++i) {
        if (first + i >= matrix.rows) {
          from[i] = kZeros.data();
        } else if (in_place) {
          from[i] = static_cast<const PackedWord*>(matrix.At(first + i, 0)) + word;
        } else {
          WordsOfLine(micro_kernel, matrix, first + i, part, converted[i].data());
          from[i] = converted[i].data();
        }
      }
      PackedWord* const to = panels + (((first / width * words) + word) * width) + (first % width);
      int64_t k = 0;
      for (; k + 8 <= part.size(); k += 8) Transpose8x8(from, k, to + (k * width), width);
      for (; k < part.size(); ++k) {
        for (int i = 0; i < 8; ++i) to[(k * width) + i] = from[i][k];
      }
    }
  }
}

}  // namespace

void RightOperand::Set(const MicroKernel& micro_kernel, const MatrixView& matrix) {
  strip_ = {.words = WordCount(micro_kernel, matrix.rows)};
  PackedWord* const panels =
      memory_.Reserve(RoundUp(matrix.columns, micro_kernel.width) * strip_.words);
  (matrix.transposed ? TransposeAndPackRight : PackRight)(micro_kernel, matrix.Transposed(),
                                                          panels);
  strip_.right = panels;
  columns_ = matrix.columns;
}

void LeftOperand::Set(const MicroKernel& micro_kernel, const MatrixView& matrix, int threads) {
  const int64_t words = WordCount(micro_kernel, matrix.columns);
  rows_ = matrix.rows;
  if (HoldsWords(micro_kernel, matrix) && (!matrix.transposed || words <= kMaxWordsInPlace)) {
    const int64_t stride = WordCount(micro_kernel, matrix.stride);
    first_ = static_cast<const PackedWord*>(matrix.data);
    row_stride_ = matrix.transposed ? 1 : stride;
    word_stride_ = matrix.transposed ? stride : 1;
    strip_stride_ = kTileRows * row_stride_;
    return;
  }
  if (rows_ == 0) return;
  // An odd number of cache lines between the strips spreads them over the cache's sets.
  strip_stride_ = (CeilDiv(kTileRows * words, kCacheLineWords) | 1) * kCacheLineWords;
  row_stride_ = matrix.transposed ? 1 : words;
  word_stride_ = matrix.transposed ? kTileRows : 1;
  PackedWord* const copy = memory_.Reserve(CeilDiv(rows_, kTileRows) * strip_stride_);
  first_ = copy;
  const int64_t chunks = CeilDiv(rows_, kChunk);
  const int64_t parts = std::clamp(CeilDiv(threads, chunks), CeilDiv(words, kTaskWords),
                                   CeilDiv(words, kWordsAtOnce));
  const auto pack = [&](int64_t task) {
    const Range lines = ChunkFrom(task / parts * kChunk, rows_);
    const Range some_words = SplitRange(words, kWordsAtOnce, task % parts, parts);
    if (matrix.transposed) {
      return PackLeft(micro_kernel, matrix, lines, some_words, copy, strip_stride_);
    }
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      WordsOfLine(micro_kernel, matrix, line, some_words,
                  copy + (line / kTileRows * strip_stride_) + (line % kTileRows * words) +
                      some_words.begin);
    }
  };
  ParallelFor(chunks * parts, threads, pack);
}

void LeftOperand::Select(int64_t row, int64_t word, Strip& strip) const {
  const PackedWord* const first =
      first_ + (row / kTileRows * strip_stride_) + (word * word_stride_);
  for (int64_t i = 0; i < kTileRows; ++i) {
    strip.left[i] = first + (std::min(i, rows_ - 1 - row) * row_stride_);
  }
  strip.left_step = word_stride_;
  // Rows that lie along K are prefetched side by side. A packed strip is contiguous instead, with
  // kTileRows cache lines for every kCacheLineWords words of K.
  strip.next_left = first + strip_stride_;
  strip.next_left_stride = word_stride_ == 1 ? row_stride_ : kCacheLineWords;
}

}  // namespace drover
