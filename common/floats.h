// The 16-bit floating-point formats, as their bits. All round to the nearest, ties to even.
#pragma once

#include <bit>
#include <cstdint>

// Marks arithmetic that is written once: nvcc compiles it for a GPU, and g++ for the host.
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define DROVER_PORTABLE __device__ __forceinline__
#define DROVER_EVERYWHERE __host__ __device__  // For what nvcc compiles for the host too.
#else
#define DROVER_PORTABLE inline
#define DROVER_EVERYWHERE
#endif

namespace drover {

DROVER_PORTABLE float FromBf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

#ifdef __CUDACC__

DROVER_PORTABLE uint16_t ToBf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}
DROVER_PORTABLE float FromFp16(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
DROVER_PORTABLE uint16_t ToFp16(float value) { return __half_as_ushort(__float2half_rn(value)); }

// Two values in one word, which newer GPUs round in one instruction.
DROVER_PORTABLE uint32_t ToBf16Pair(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}
DROVER_PORTABLE uint32_t ToFp16Pair(float low, float high) {
  const __half2 pair = __floats2half2_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}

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
inline uint32_t ToBf16Pair(float low, float high) {
  return ToBf16(low) | (uint32_t{ToBf16(high)} << 16);
}
inline uint32_t ToFp16Pair(float low, float high) {
  return ToFp16(low) | (uint32_t{ToFp16(high)} << 16);
}

#endif

}  // namespace drover
