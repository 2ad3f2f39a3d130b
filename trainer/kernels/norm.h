// LayerNorm, with the dropout and the residual addition before it.
#pragma once

#include "optim/parameters.h"
#include "trainer/kernels/dropout.h"

namespace drover {

struct Norm {
  Parameter gain;
  Parameter bias;
  double epsilon = 0;
};

// What a forward pass keeps for its backward pass.
struct NormState {
  at::Tensor x;           // [rows, width]: the sum that was normalised.
  at::Tensor statistics;  // fp32 [rows, 2]: the mean and 1 / deviation. Only a GPU keeps them.
};

// x = Dropout(x) + residual, if `residual` is defined; then y = LayerNorm(x).
NormState AddNormForward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                         const at::Tensor& residual, const at::Tensor& y,
                         const Dropout& dropout = {});

// Overwrites `gradient`, which is y's, with the sum's, and adds to the gain's and the bias's.
//   dropout     if given, `state.x` is overwritten with the gradient from before the dropout
//   input_bias  if given, a bias that was added to x before the dropout; its gradient is added to
void NormBackward(const Compute& compute, const Norm& norm, const NormState& state,
                  const at::Tensor& gradient, const Dropout* dropout = nullptr,
                  const Parameter& input_bias = {});

// False where a GPU falls back to the reference, which is correct but slow.
bool HasFastNorm(const Compute& compute, int64_t width);

}  // namespace drover
