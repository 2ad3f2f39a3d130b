#pragma once

#include <ATen/core/Tensor.h>

namespace drover {

// MatMul's fast CPU form; see linear.h. For one thread at a time.
void OneDnnMatMul(const at::Tensor& a, const at::Tensor& b, const at::Tensor& bias, bool accumulate,
                  const at::Tensor& out);

}  // namespace drover
