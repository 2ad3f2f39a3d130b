#include "trainer/kernels/gemm/micro_kernel.h"

#include <immintrin.h>

#include <cstdlib>

#include "common/floats.h"

namespace drover {
namespace {

// Each struct below describes an instruction set. A tile is kVectors vectors wide, and MultiplyAdd
// computes sums += a * b, with the word `a` broadcast across the vector `b`.
struct Avx2 {
  using Vector [[gnu::vector_size(32)]] = float;
  // The 12 accumulators, 2 vectors of `b` and 1 broadcast use 15 of the 16 registers.
  static constexpr int kVectors = 2;

  [[gnu::target("avx2,fma")]] static void MultiplyAdd(PackedWord a, const Vector& b, Vector& sums) {
    sums = _mm256_fmadd_ps(_mm256_set1_ps(std::bit_cast<float>(a)), b, sums);
  }
};

struct Avx512Shape {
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

// The micro-kernel: computes each tile of `strip` in registers, and then stores or accumulates it.
template <typename Isa>
void MultiplyStrip(const Strip strip) {
  using Vector = Isa::Vector;
  const auto* right = reinterpret_cast<const Vector*>(strip.right);
  for (int64_t tile = 0; tile < strip.tiles; ++tile) {
    Vector sums[kTileRows][Isa::kVectors] = {};
#pragma GCC unroll 2
    for (int64_t k = 0; k < strip.words; ++k, right += Isa::kVectors) {
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        const PackedWord left = strip.left[i][k * strip.left_step];
#pragma GCC unroll 4
        for (int j = 0; j < Isa::kVectors; ++j) Isa::MultiplyAdd(left, right[j], sums[i][j]);
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
      auto* out =
          reinterpret_cast<Vector*>(strip.sums + (i * strip.sums_stride) + (tile * kWidth<Isa>));
#pragma GCC unroll 4
      for (int j = 0; j < Isa::kVectors; ++j) out[j] = strip.add ? out[j] + sums[i][j] : sums[i][j];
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
  const auto bits = reinterpret_cast<uintptr_t>(strip.right) |
                    reinterpret_cast<uintptr_t>(strip.sums) | (strip.sums_stride * sizeof(float));
  // The emulation aborts on misaligned operands, because AVX-512's aligned accesses would fault.
  if (bits % sizeof(Avx512Shape::Vector) != 0) std::abort();
  MultiplyStrip<Portable<kPairs>>(strip);
}

}  // namespace

MicroKernel BestMicroKernel(bool bf16) {
  if (bf16 && __builtin_cpu_supports("avx512bf16"))
    return {kWidth<Avx512Shape>, true, WithAvx512Pairs};
  if (__builtin_cpu_supports("avx512f")) return {kWidth<Avx512Shape>, false, WithAvx512};
  if (__builtin_cpu_supports("x86-64-v3")) return {kWidth<Avx2>, false, WithAvx2};
  return EmulatedMicroKernel(/*bf16=*/false);
}

MicroKernel EmulatedMicroKernel(bool bf16) {
  return {kWidth<Avx512Shape>, bf16, bf16 ? Emulated<true> : Emulated<false>};
}

}  // namespace drover
