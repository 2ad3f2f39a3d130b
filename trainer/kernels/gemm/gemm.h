// A multithreaded GEMM for the CPU, on matrices in fp32, bf16 or fp16.
#pragma once

#include "trainer/kernels/gemm/matrix_view.h"
#include "trainer/kernels/gemm/micro_kernel.h"

namespace drover {

// The arguments of out = left × right + bias, or of out += left × right + bias.
struct GemmArgs {
  MatrixView left;              // [M, K]
  MatrixView right;             // [K, N]
  MatrixView out;               // [M, N], which must not be transposed.
  const float* bias = nullptr;  // [N], added to every row, or null.
  bool accumulate = false;      // Whether to add to `out` instead of overwriting it.
};

// Computes the GEMM, accumulating in fp32 and rounding once to the output's dtype. K must not be 0.
// The result is bit-identical for any number of `threads`.
void Gemm(const MicroKernel& micro_kernel, const GemmArgs& args, int threads);

}  // namespace drover
