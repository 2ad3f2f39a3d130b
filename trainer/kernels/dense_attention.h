// Unfused attention in plain ATen calls, on which the reference backend and the checks are built.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace drover {

// Computes context = (softmax(query key^T / sqrt(head size)) * factors) value in fp32, for
// sequences of one length. It materialises the whole [length, length] matrix of scores.
struct DenseAttention {
  at::Tensor query, key, value;  // [..., heads, length, head size], in any precision.
  // Dropout's multipliers for the probabilities, which broadcast against [..., heads, length,
  // length].
  at::Tensor factors;
  // The probabilities and the scores' gradient are rounded to this dtype before they enter a GEMM,
  // to imitate a GPU's fused attention.
  at::ScalarType rounding = at::kFloat;

  // Returns the context in fp32, with the shape of `value`.
  at::Tensor Forward() const;

  // Returns the fp32 gradients of the query, the key and the value, given that of the context.
  std::array<at::Tensor, 3> Backward(const at::Tensor& grad_context) const;
};

}  // namespace drover
