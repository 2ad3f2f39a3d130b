#include "trainer/kernels/gemm/micro_kernel.h"

#include <immintrin.h>

#include <cstdlib>

#include "common/floats.h"

namespace drover {
namespace {

// Each instruction set has one operation: sums += a * b, where `b` is a vector of lanes.
struct Avx2 {
  using Vector [[gnu::vector_size(32)]] = float;
  static constexpr int kVectors = 2;  // With the sums and a broadcast, 15 of the 16 registers.

  [[gnu::target("avx2,fma")]] static void MultiplyAdd(Lane a, const Vector& b, Vector& sums) {
    sums = _mm256_fmadd_ps(_mm256_set1_ps(std::bit_cast<float>(a)), b, sums);
  }
};

struct Wide {
  using Vector [[gnu::vector_size(64)]] = float;
  static constexpr int kVectors = 4;  // 29 of the 32.
};

struct Avx512 : Wide {
  [[gnu::target("avx512f")]] static void MultiplyAdd(Lane a, const Vector& b, Vector& sums) {
    sums = _mm512_fmadd_ps(_mm512_set1_ps(std::bit_cast<float>(a)), b, sums);
  }
};

struct Avx512Pairs : Wide {
  [[gnu::target("avx512f,avx512bf16")]] static void MultiplyAdd(Lane a, const Vector& b,
                                                                Vector& sums) {
    const __m512i pairs = _mm512_set1_epi32(static_cast<int>(a));
    sums = _mm512_dpbf16_ps(sums, reinterpret_cast<__m512bh>(pairs), reinterpret_cast<__m512bh>(b));
  }
};

template <bool kPairs>
struct Plain : Wide {
  static void MultiplyAdd(Lane a, const Vector& b, Vector& sums) {
    const auto* const lanes = reinterpret_cast<const Lane*>(&b);
    auto* const sum = reinterpret_cast<float*>(&sums);
#pragma omp simd
    for (size_t i = 0; i < sizeof(Vector) / sizeof(Lane); ++i) {
      sum[i] += kPairs ? (FromBf16(a >> 16) * FromBf16(lanes[i] >> 16)) +
                             (FromBf16(a) * FromBf16(lanes[i]))
                       : std::bit_cast<float>(a) * std::bit_cast<float>(lanes[i]);
    }
  }
};

template <typename Set>
constexpr int kWidth = Set::kVectors * sizeof(typename Set::Vector) / sizeof(Lane);

template <typename Set>
void Multiply(const Strip strip) {
  using Vector = Set::Vector;
  const auto* right = reinterpret_cast<const Vector*>(strip.right);
  for (int64_t tile = 0; tile < strip.tiles; ++tile) {
    Vector sums[kTileRows][Set::kVectors] = {};
#pragma GCC unroll 2
    for (int64_t k = 0; k < strip.lanes; ++k, right += Set::kVectors) {
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        const Lane left = strip.left[i][k * strip.left_step];
#pragma GCC unroll 4
        for (int j = 0; j < Set::kVectors; ++j) Set::MultiplyAdd(left, right[j], sums[i][j]);
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
      auto* out =
          reinterpret_cast<Vector*>(strip.sums + (i * strip.sums_stride) + (tile * kWidth<Set>));
#pragma GCC unroll 4
      for (int j = 0; j < Set::kVectors; ++j) out[j] = strip.add ? out[j] + sums[i][j] : sums[i][j];
    }
  }
}

[[gnu::flatten, gnu::target("avx2,fma")]] void WithAvx2(const Strip& strip) {
  Multiply<Avx2>(strip);
}
[[gnu::flatten, gnu::target("avx512f")]] void WithAvx512(const Strip& strip) {
  Multiply<Avx512>(strip);
}
[[gnu::flatten, gnu::target("avx512f,avx512bf16")]] void WithAvx512Pairs(const Strip& strip) {
  Multiply<Avx512Pairs>(strip);
}

template <bool kPairs>
[[gnu::flatten]] void Emulated(const Strip& strip) {
  const auto bits = reinterpret_cast<uintptr_t>(strip.right) |
                    reinterpret_cast<uintptr_t>(strip.sums) | (strip.sums_stride * sizeof(float));
  if (bits % sizeof(Wide::Vector) != 0) std::abort();  // The real instructions would fault.
  Multiply<Plain<kPairs>>(strip);
}

}  // namespace

Tile BestTile(bool bf16) {
  if (bf16 && __builtin_cpu_supports("avx512bf16")) return {kWidth<Wide>, true, WithAvx512Pairs};
  if (__builtin_cpu_supports("avx512f")) return {kWidth<Wide>, false, WithAvx512};
  if (__builtin_cpu_supports("x86-64-v3")) return {kWidth<Avx2>, false, WithAvx2};
  return EmulatedTile(/*bf16=*/false);
}

Tile EmulatedTile(bool bf16) {
  return {kWidth<Wide>, bf16, bf16 ? Emulated<true> : Emulated<false>};
}

}  // namespace drover
