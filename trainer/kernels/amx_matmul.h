// bf16 products on processors with matrix units (Intel's AMX), which oneDNN drives.
#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

bool CpuHasAmx();

// out = a b, plus either `bias` on every row or, if `accumulate`, what `out` held. `a` and `b` may
// be transposed views. For one thread at a time.
void AmxMatMul(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias, bool accumulate,
               const at::Tensor& out);

}  // namespace drover
