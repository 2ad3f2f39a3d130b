// The functions in this file view both GEMM operands as [lines, K], where a line is a row of the
// left operand or a column of the right one. K is counted in 32-bit words, each of which holds one
// fp32 value or two bf16 values. A panel is as many lines as the micro-kernel reads together.
#include "trainer/kernels/gemm/packing.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/floats.h"
#include "common/simd.h"

namespace drover {
namespace {

// The number of words converted at once: a multiple of 8, and of the tile's height and width.
constexpr int64_t kChunk = 384;
// Packing prefetches this many stored rows ahead.
constexpr int64_t kRowsAhead = 8;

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

// Converts word number `word` of each of `lines` into `chunk`, and returns its data. `matrix` must
// be transposed, so successive values of K are far apart in memory, and later ones are prefetched.
const PackedWord* WordOfLines(const MicroKernel& micro_kernel, const MatrixView& matrix,
                              int64_t word, Range lines, WordChunk& chunk) {
  const int terms = micro_kernel.bf16_pairs ? 2 : 1;
  for (int64_t k = terms * word; k < terms * (word + 1); ++k) {
    const auto* later = static_cast<const char*>(
        matrix.At(lines.begin, std::min(k + kRowsAhead, matrix.columns - 1)));
    for (int64_t i = 0; i < lines.size() * matrix.element_size(); i += 64) {
      __builtin_prefetch(later + i);
    }
  }
  if (!micro_kernel.bf16_pairs) {
    Convert(micro_kernel, matrix.Transposed(), word, lines, chunk.data());
  } else if (matrix.element == Element::kBf16) {
    PairAsBf16<uint16_t>(matrix, word, lines, chunk.data());
  } else {
    PairAsBf16<float>(matrix, word, lines, chunk.data());
  }
  return chunk.data();
}

// Packs `lines` and `some_words` of a transposed matrix into `panels`, laid out as [panels, words,
// width]. Each copy moves kPiece lines.
template <int kPiece>
void PackTransposed(const MicroKernel& micro_kernel, const MatrixView& matrix, Range lines,
                    Range some_words, int64_t width, PackedWord* panels) {
  const int64_t words = WordCount(micro_kernel, matrix.columns);
  WordChunk chunk{};  // Entries past the last line stay zero, and pad the last panel.
  for (int64_t word = some_words.begin; word < some_words.end; ++word) {
    const PackedWord* from = WordOfLines(micro_kernel, matrix, word, lines, chunk);
    PackedWord* to = panels + (lines.begin * words) + (word * width);
    for (int64_t line = lines.begin; line < lines.end; line += width, to += words * width) {
      for (int64_t i = 0; i < width; i += kPiece, from += kPiece) {
        std::memcpy(to + i, from, kPiece * sizeof(PackedWord));
      }
    }
  }
}

Range ChunkFrom(int64_t begin, int64_t end) { return {begin, std::min(begin + kChunk, end)}; }

DROVER_VECTORIZED void PackLeft(const MicroKernel& micro_kernel, const MatrixView& matrix,
                                int64_t line, Range words, PackedWord* strips) {
  PackTransposed<kTileRows>(micro_kernel, matrix, ChunkFrom(line, matrix.rows), words, kTileRows,
                            strips);
}

DROVER_VECTORIZED void PackRight(const MicroKernel& micro_kernel, const MatrixView& matrix,
                                 PackedWord* panels) {
  for (int64_t line = 0; line < matrix.rows; line += kChunk) {
    PackTransposed<16>(micro_kernel, matrix, ChunkFrom(line, matrix.rows),
                       {0, WordCount(micro_kernel, matrix.columns)}, micro_kernel.width, panels);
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
  strip_ = {.tiles = CeilDiv(matrix.columns, micro_kernel.width),
            .words = WordCount(micro_kernel, matrix.rows)};
  PackedWord* const panels = memory_.Reserve(strip_.tiles * strip_.words * micro_kernel.width);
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
  PackedWord* const copy = memory_.Reserve(RoundUp(rows_, kTileRows) * words);
  first_ = copy;
  row_stride_ = matrix.transposed ? 1 : words;
  word_stride_ = matrix.transposed ? kTileRows : 1;
  strip_stride_ = kTileRows * words;
#pragma omp parallel for num_threads(threads) if (threads > 1)
  for (int part = 0; part < threads; ++part) {
    if (matrix.transposed) {
      const Range own = EvenSplit({0, words}, part, threads);
      for (int64_t line = 0; line < rows_; line += kChunk) {
        PackLeft(micro_kernel, matrix, line, own, copy);
      }
      continue;
    }
    const Range own = EvenSplit({0, rows_}, part, threads);
    for (int64_t line = own.begin; line < own.end; ++line) {
      WordsOfLine(micro_kernel, matrix, line, {0, words}, copy + (line * words));
    }
  }
}

void LeftOperand::Select(int64_t row, int64_t word, Strip& strip) const {
  const PackedWord* const first =
      first_ + (row / kTileRows * strip_stride_) + (word * word_stride_);
  for (int64_t i = 0; i < kTileRows; ++i) {
    strip.left[i] = first + (std::min(i, rows_ - 1 - row) * row_stride_);
  }
  strip.left_step = word_stride_;
}

}  // namespace drover
