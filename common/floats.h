// Conversions between fp32 and the bits of bf16 and fp16, for the host and for GPU kernels. Every
// conversion to 16 bits rounds to nearest, with ties to even.
#pragma once

#include <bit>
#include <cstdint>

// DROVER_DEVICE_FN marks a function that nvcc compiles as device code and that the host compiler
// compiles as an ordinary inline function. DROVER_HOST_DEVICE marks one that nvcc compiles for
// both.
#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#define DROVER_DEVICE_FN __device__ __forceinline__
#define DROVER_HOST_DEVICE __host__ __device__
#else
#define DROVER_DEVICE_FN inline
#define DROVER_HOST_DEVICE
#endif

namespace drover {

DROVER_DEVICE_FN float FromBf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

#ifdef __CUDACC__

DROVER_DEVICE_FN uint16_t ToBf16(float value) {
  return __bfloat16_as_ushort(__float2bfloat16_rn(value));
}
DROVER_DEVICE_FN float FromFp16(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
DROVER_DEVICE_FN uint16_t ToFp16(float value) { return __half_as_ushort(__float2half_rn(value)); }

// These round two values into one 32-bit word, with `low` in its low half. Newer GPUs do that in
// one instruction.
DROVER_DEVICE_FN uint32_t ToBf16Pair(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const uint32_t&>(pair);
}
DROVER_DEVICE_FN uint32_t ToFp16Pair(float low, float high) {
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
