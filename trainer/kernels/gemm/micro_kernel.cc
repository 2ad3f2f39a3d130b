#include "trainer/kernels/gemm/micro_kernel.h"

#include <immintrin.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "common/floats.h"

namespace drover {
namespace {

template <typename Vector>
void AddFp32(const float* from, Vector& sums) {
  Vector values;
  std::memcpy(&values, from, sizeof(Vector));
  sums += values;
}

// Conversions between the lanes of a vector and bf16, for instruction sets that have none.
struct PlainBf16 {
  template <typename Vector>
  static void AddBf16(const uint16_t* from, Vector& sums) {
    float widened[sizeof(Vector) / sizeof(float)];
#pragma omp simd
    for (size_t i = 0; i < std::size(widened); ++i) widened[i] = FromBf16(from[i]);
    AddFp32(widened, sums);
  }

  template <typename Vector>
  static void StoreBf16(const Vector& sums, uint16_t* to) {
    float values[sizeof(Vector) / sizeof(float)];
    std::memcpy(values, &sums, sizeof(Vector));
#pragma omp simd
    for (size_t i = 0; i < std::size(values); ++i) to[i] = ToBf16(values[i]);
  }
};

// Each struct below describes an instruction set. A tile is kVectors vectors wide, and MultiplyAdd
// computes sums += a * b, with the word `a` broadcast across the vector `b`.
struct Avx2 : PlainBf16 {
  using Vector [[gnu::vector_size(32)]] = float;
  // The 12 accumulators, 2 vectors of `b` and 1 broadcast use 15 of the 16 registers.
  static constexpr int kVectors = 2;

  [[gnu::target("avx2,fma")]] static void MultiplyAdd(PackedWord a, const Vector& b, Vector& sums) {
    sums = _mm256_fmadd_ps(_mm256_set1_ps(std::bit_cast<float>(a)), b, sums);
  }
};

struct Avx512Shape : PlainBf16 {
  using Vector [[gnu::vector_size(64)]] = float;
  // The 24 accumulators, 4 vectors of `b` and 1 broadcast use 29 of the 32 registers.
  static constexpr int kVectors = 4;
};

struct Avx512 : Avx512Shape {
  [[gnu::target("avx512f")]] static void MultiplyAdd(PackedWord a, const Vector& b, Vector& sums) {
    sums = _mm512_fmadd_ps(_mm512_set1_ps(std::bit_cast<float>(a)), b, sums);
  }
};

struct Avx512Pairs : Avx512Shape {
  [[gnu::target("avx512f,avx512bf16")]] static void MultiplyAdd(PackedWord a, const Vector& b,
                                                                Vector& sums) {
    const __m512i pairs = _mm512_set1_epi32(static_cast<int>(a));
    sums = _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(pairs), reinterpret_cast<__m512bh>(b));
  }

  [[gnu::target("avx512f")]] static void AddBf16(const uint16_t* from, Vector& sums) {
    // GCC warns of an uninitialised value in the forms of these instructions that have no mask.
    const __m256i halves = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
    sums += _mm512_castsi512_ps(
        _mm512_maskz_slli_epi32(0xFFFF, _mm512_maskz_cvtepu16_epi32(0xFFFF, halves), 16));
  }

  // Like the multiplication, this instruction flushes subnormal numbers to zero.
  [[gnu::target("avx512f,avx512bf16")]] static void StoreBf16(const Vector& sums, uint16_t* to) {
    const __m256bh rounded = _mm512_cvtneps_pbh(sums);
    std::memcpy(to, &rounded, sizeof(rounded));
  }
};

// AVX-512's tile shape in portable C++, for fp32 words or, with kPairs, for bf16 pairs.
template <bool kPairs>
struct Portable : Avx512Shape {
  static void MultiplyAdd(PackedWord a, const Vector& b, Vector& sums) {
    const auto* const words = reinterpret_cast<const PackedWord*>(&b);
    auto* const sum = reinterpret_cast<float*>(&sums);
#pragma omp simd
    for (size_t i = 0; i < sizeof(Vector) / sizeof(PackedWord); ++i) {
      sum[i] += kPairs ? (FromBf16(a >> 16) * FromBf16(words[i] >> 16)) +
                             (FromBf16(a) * FromBf16(words[i]))
                       : std::bit_cast<float>(a) * std::bit_cast<float>(words[i]);
    }
  }
};

template <typename Isa>
constexpr int kWidth = Isa::kVectors * sizeof(typename Isa::Vector) / sizeof(PackedWord);

// The sums of one tile, which stay in registers. `column` is the tile's first column in its strip.
template <typename Isa>
class Tile {
 public:
  // Sets the sums to left × right, where `right` is the tile's part of the packed right operand.
  // Meanwhile it prefetches the rows `next_rows` of the next strip's left operand.
  Tile(const Strip& strip, const PackedWord* right, Range next_rows) {
    const auto* vectors = reinterpret_cast<const Vector*>(right);
    for (int64_t first = 0; first < strip.words; first += kCacheLineWords) {
      for (int64_t i = next_rows.begin; i < next_rows.end; ++i) {
        PrefetchLine(strip.next_left + (i * strip.next_left_stride) + (first * strip.left_step));
      }
      const int64_t end = std::min(first + kCacheLineWords, strip.words);
#pragma GCC unroll 2
      for (int64_t k = first; k < end; ++k, vectors += Isa::kVectors) {
        ForEachVector([&](int i, int j, Vector& sums) {
          Isa::MultiplyAdd(strip.left[i][k * strip.left_step], vectors[j / kLanes], sums);
        });
      }
    }
  }

  // Adds the bias and the addend, and stores the result. The tile must be whole, and not fp16.
  void Finish(const Strip& strip, int64_t column) {
    if (strip.bias != nullptr) {
      ForEachVector([&](int, int j, Vector& sums) { AddFp32(strip.bias + column + j, sums); });
    }
    if (strip.addend.data != nullptr && strip.addend.element == Element::kFp32) {
      ForEachVectorOf<float>(strip.addend, column,
                             [](float* at, Vector& sums) { AddFp32(at, sums); });
    } else if (strip.addend.data != nullptr) {
      ForEachVectorOf<uint16_t>(strip.addend, column,
                                [](uint16_t* at, Vector& sums) { Isa::AddBf16(at, sums); });
    }
    if (strip.out.element == Element::kFp32) {
      Store(strip.out, column);
    } else {
      ForEachVectorOf<uint16_t>(strip.out, column,
                                [](uint16_t* at, Vector& sums) { Isa::StoreBf16(sums, at); });
    }
  }

  // Stores the sums in an fp32 matrix.
  void Store(const MatrixView& to, int64_t column) {
    ForEachVectorOf<float>(to, column, [](float* at, Vector& sums) {
      const Vector copy = sums;
      std::memcpy(at, &copy, sizeof(Vector));
    });
  }

 private:
  using Vector = Isa::Vector;
  static constexpr int kLanes = sizeof(Vector) / sizeof(float);

  // Calls function(row, first column, vector), fully unrolled.
  template <typename Function>
  void ForEachVector(const Function& function) {
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < Isa::kVectors; ++j) function(i, j * kLanes, sums_[i][j]);
    }
  }

  // Calls function(the vector's place in `matrix`, vector).
  template <typename T, typename Function>
  void ForEachVectorOf(const MatrixView& matrix, int64_t column, const Function& function) {
    T* const first = static_cast<T*>(matrix.data) + column;
    const int64_t stride = matrix.stride;
    ForEachVector([&](int i, int j, Vector& sums) { function(first + (i * stride) + j, sums); });
  }

  Vector sums_[kTileRows][Isa::kVectors] = {};
};

// Does what Tile::Finish does, for any tile, whose sums are in the fp32 `sums`.
[[gnu::noinline]] void FinishRows(const Strip& strip, int64_t column, const MatrixView& sums) {
  std::array<float, kWidth<Avx512Shape>> addend;
  const auto count = static_cast<size_t>(std::min(sums.columns, strip.out.columns - column));
  for (int64_t row = 0; row < strip.out.rows; ++row) {
    const std::span values(static_cast<float*>(sums.At(row, 0)), count);
    if (strip.bias != nullptr) AddRow({strip.bias + column, count}, values);
    if (strip.addend.data != nullptr) {
      strip.addend.Read(row, {addend.data(), count}, column);
      AddRow({addend.data(), count}, values);
    }
    strip.out.Write(row, values, column);
  }
}

// The micro-kernel: computes each tile of `strip` in registers, and then stores it.
template <typename Isa>
void MultiplyStrip(const Strip& strip) {
  const MatrixView& out = strip.out;
  const bool stores_from_registers = out.rows == kTileRows && out.element != Element::kFp16 &&
                                     strip.addend.element != Element::kFp16;
  const int64_t tiles = CeilDiv(out.columns, kWidth<Isa>);
  for (int64_t index = 0; index < tiles; ++index) {
    const int64_t column = index * kWidth<Isa>;
    const Range columns{column, column + kWidth<Isa>};
    out.Part({0, out.rows}, columns).Prefetch();
    if (strip.addend.data != nullptr && strip.addend.data != out.data) {
      strip.addend.Part({0, out.rows}, columns).Prefetch();
    }
    // The tiles share the prefetching. Rows that are a multiple of 4 KiB apart use the same sets of
    // the L1 cache, which cannot hold those of two whole strips.
    const Range next_rows{kTileRows * index / tiles, kTileRows * (index + 1) / tiles};
    Tile<Isa> tile(strip, strip.right + (column * strip.words), next_rows);
    if (stores_from_registers && columns.end <= out.columns) {
      tile.Finish(strip, column);
    } else {
      std::array<float, kTileRows * kWidth<Isa>> values;
      const MatrixView sums{values.data(), Element::kFp32, kTileRows, kWidth<Isa>, kWidth<Isa>};
      tile.Store(sums, 0);
      FinishRows(strip, column, sums);
    }
  }
}

[[gnu::flatten, gnu::target("avx2,fma")]] void WithAvx2(const Strip& strip) {
  MultiplyStrip<Avx2>(strip);
}
[[gnu::flatten, gnu::target("avx512f")]] void WithAvx512(const Strip& strip) {
  MultiplyStrip<Avx512>(strip);
}
[[gnu::flatten, gnu::target("avx512f,avx512bf16")]] void WithAvx512Pairs(const Strip& strip) {
  MultiplyStrip<Avx512Pairs>(strip);
}

template <bool kPairs>
[[gnu::flatten]] void Emulated(const Strip& strip) {
  // The emulation aborts on a misaligned operand, because AVX-512's aligned loads would fault.
  if (reinterpret_cast<uintptr_t>(strip.right) % sizeof(Avx512Shape::Vector) != 0) std::abort();
  MultiplyStrip<Portable<kPairs>>(strip);
}

}  // namespace

std::vector<MicroKernel> NativeMicroKernels() {
  std::vector<MicroKernel> all;
  if (__builtin_cpu_supports("avx512bf16"))
    all.push_back({kWidth<Avx512Shape>, true, WithAvx512Pairs});
  if (__builtin_cpu_supports("avx512f")) all.push_back({kWidth<Avx512Shape>, false, WithAvx512});
  if (__builtin_cpu_supports("x86-64-v3")) all.push_back({kWidth<Avx2>, false, WithAvx2});
  return all;
}

MicroKernel BestMicroKernel(bool bf16) {
  static const std::vector<MicroKernel> native = NativeMicroKernels();
  for (const MicroKernel& micro_kernel : native) {
    if (bf16 || !micro_kernel.bf16_pairs) return micro_kernel;
  }
  return EmulatedMicroKernel(/*bf16=*/false);
}

MicroKernel EmulatedMicroKernel(bool bf16) {
  return {kWidth<Avx512Shape>, bf16, bf16 ? Emulated<true> : Emulated<false>};
}

}  // namespace drover
