#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace drover {

// Attention within sequences of one length, in plain ATen calls and in fp32.
struct DenseAttention {
  at::Tensor query, key, value;  // [..., heads, length, head size], in any precision.
  // Dropout's factors for the probabilities, which broadcast against [..., heads, length, length].
  at::Tensor factors;
  // A GPU's fused attention rounds the probabilities and their gradient to this before it
  // multiplies by them.
  at::ScalarType rounding = at::kFloat;

  // The context, shaped as `value`.
  at::Tensor Forward() const;

  // The gradients of the query, the key and the value.
  std::array<at::Tensor, 3> Backward(const at::Tensor& dcontext) const;
};

}  // namespace drover
