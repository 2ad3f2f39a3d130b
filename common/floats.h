// The 16-bit floating-point formats, as their bits. All round to the nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

// Marks arithmetic that is written once: nvcc compiles it for a GPU, and g++ for the host.
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define DROVER_PORTABLE __device__ __forceinline__
#else
#define DROVER_PORTABLE inline
#endif

namespace drover {

DROVER_PORTABLE float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

#ifdef __CUDACC__

DROVER_PORTABLE uint16_t ToBf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}
DROVER_PORTABLE float FromFp16(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
DROVER_PORTABLE uint16_t ToFp16(float value) { return __half_as_ushort(__float2half_rn(value)); }

#else

inline uint16_t ToBf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const bool nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  return (nan ? 0x7FC00000 : bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
}
inline float FromFp16(uint16_t bits) { return std::bit_cast<_Float16>(bits); }
inline uint16_t ToFp16(float value) {
  return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
}

#endif

}  // namespace drover
