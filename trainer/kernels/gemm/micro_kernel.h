// The micro-kernels of the CPU GEMM. A micro-kernel accumulates one tile of the output in vector
// registers, as it loops over the K dimension of operands that packing.h has laid out.
//
// It reads the operands as 32-bit words. A word is one fp32 value or, where the processor has a
// bf16 dot-product instruction, a pair of bf16 values that are adjacent in K. Packing and blocking
// are otherwise the same for both.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "trainer/kernels/gemm/matrix_view.h"

namespace drover {

using PackedWord = uint32_t;

// The height of a tile of the output.
inline constexpr int kTileRows = 6;

// The number of words in a cache line.
inline constexpr int64_t kCacheLineWords = 16;

// The arguments of one micro-kernel call, which computes a strip, a row of adjacent tiles:
// out = left × right + bias + addend.
struct Strip {
  // Word k of row i of the left operand is left[i][k * left_step].
  std::array<const PackedWord*, kTileRows> left{};
  int64_t left_step = 1;
  // A hint, which is only prefetched and may point past the operand: where the next strip's left
  // operand starts, and the distance between its kTileRows cache lines for the same words of K.
  const PackedWord* next_left = nullptr;
  int64_t next_left_stride = 0;
  // The packed right operand, [tiles, words, tile width], aligned to a cache line.
  const PackedWord* right = nullptr;
  // The length of the K dimension, in words.
  int64_t words = 0;
  const float* bias = nullptr;  // One value for each column, or null.
  MatrixView addend;            // It may be `out` itself, or have no data.
  MatrixView out;               // At most kTileRows rows.
};

// A micro-kernel for one instruction set, and the operand layout that it needs.
struct MicroKernel {
  int width = 0;  // The number of columns in a tile, a multiple of 16.
  // Whether a word is two bf16 values instead of one fp32.
  bool bf16_pairs = false;
  void (*run)(const Strip&) = nullptr;
};

// Returns the micro-kernels that this processor can run, the fastest first.
std::vector<MicroKernel> NativeMicroKernels();

// Returns the fastest micro-kernel for this processor. With `bf16`, it may be one that rounds its
// operands to bf16.
MicroKernel BestMicroKernel(bool bf16);

// Returns a slow, portable version of the AVX-512 micro-kernel, which takes bf16 pairs if `bf16`.
// Tests use it to cover that layout on any processor.
MicroKernel EmulatedMicroKernel(bool bf16);

}  // namespace drover
