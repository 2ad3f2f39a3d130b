// The micro-kernels of the CPU GEMM. A micro-kernel accumulates one tile of the output in vector
// registers, as it loops over the K dimension of operands that packing.h has laid out.
//
// It reads the operands as 32-bit words. A word is one fp32 value or, where the processor has a
// bf16 dot-product instruction, a pair of bf16 values that are adjacent in K. Packing and blocking
// are otherwise the same for both.
#pragma once

#include <array>
#include <cstdint>

namespace drover {

using PackedWord = uint32_t;

// The height of a tile of the output.
inline constexpr int kTileRows = 6;

// The arguments of one micro-kernel call, which computes a strip: a row of `tiles` adjacent tiles.
// `right` and each row of `sums` must be aligned to a cache line.
struct Strip {
  // Word k of row i of the left operand is left[i][k * left_step].
  std::array<const PackedWord*, kTileRows> left{};
  int64_t left_step = 1;
  const PackedWord* right = nullptr;  // The packed right operand: [tiles, words, tile width].
  int64_t tiles = 0;
  // The length of the K dimension, in words.
  int64_t words = 0;
  float* sums = nullptr;  // The output: [kTileRows, sums_stride].
  int64_t sums_stride = 0;
  bool add = false;  // Whether to accumulate into `sums` instead of overwriting it.
};

// A micro-kernel for one instruction set, and the operand layout that it needs.
struct MicroKernel {
  int width = 0;  // The number of columns in a tile, a multiple of 16.
  // Whether a word is two bf16 values instead of one fp32.
  bool bf16_pairs = false;
  void (*run)(const Strip&) = nullptr;
};

// Returns the fastest micro-kernel for this processor. With `bf16`, it may be one that rounds its
// operands to bf16.
MicroKernel BestMicroKernel(bool bf16);

// Returns a slow, portable version of the AVX-512 micro-kernel, which takes bf16 pairs if `bf16`.
// Tests use it to cover that layout on any processor.
MicroKernel EmulatedMicroKernel(bool bf16);

}  // namespace drover
