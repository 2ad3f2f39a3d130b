// bf16 GEMMs through oneDNN, for processors with Intel's Advanced Matrix Extensions (AMX).
#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

bool CpuHasAmx();

// Computes out = a b + bias or, if `accumulate`, out += a b. Not thread-safe.
//   a, b  bf16 [M, K] and [K, N]; each is contiguous or the transpose of a contiguous matrix
//   bias  fp32 [N], or undefined
//   out   bf16 or fp32 [M, N], contiguous
void AmxMatMul(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias, bool accumulate,
               const at::Tensor& out);

}  // namespace drover
