// Support for plain loops that the compiler vectorises.
#pragma once

#include <bit>
#include <cstdint>

// Compiles a function for AVX-512, AVX2 and baseline x86-64, and picks one when the program starts.
#ifdef __clang__
#define DROVER_VECTORIZED
#else
#define DROVER_VECTORIZED \
  [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#endif

namespace drover {

inline float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// Rounds to the nearest, ties to even. NaN stays NaN.
inline uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  return (nan ? 0x7FC00000 : bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}

}  // namespace drover
