// LayerNorm, fused with the dropout and the residual addition that precede it in a Transformer
// block.
#pragma once

#include "optim/parameters.h"
#include "trainer/kernels/dropout.h"

namespace drover {

// The parameters of y = gain * (x - mean) / sqrt(variance + epsilon) + bias, each [width].
struct Norm {
  Parameter gain;
  Parameter bias;
  double epsilon = 0;
};

// The tensors that AddNormForward saves for NormBackward.
struct NormState {
  at::Tensor x;  // [rows, width]: LayerNorm's input, after dropout and the residual addition.
  // fp32 [rows, 2]: each row's mean and reciprocal standard deviation. Only the GPU backend saves
  // them; the others recompute them.
  at::Tensor statistics;
};

// Computes x = Dropout(x) + residual and then y = LayerNorm(x). If `residual` is undefined, it
// skips the first step, including the dropout.
//   x         [rows, width]; overwritten with the sum, and kept in the result
//   residual  [rows, width], or undefined
//   y         [rows, width], whose dtype may differ from that of `x`; overwritten
NormState AddNormForward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                         const at::Tensor& residual, const at::Tensor& y,
                         const Dropout& dropout = {});

// Backward pass of AddNormForward. It accumulates into the fp32 gradients of the gain and the bias.
//   grad        [rows, width]; dL/dy on entry, overwritten with the gradient of the sum, which
//               is also that of the residual
//   dropout     if not null, `state.x` is overwritten with the gradient of the dropout's input
//   input_bias  if not empty, a bias that had been added to x before the dropout; the column sums
//               of the gradient of the dropout's input are accumulated into its gradient
void NormBackward(const Compute& compute, const Norm& norm, const NormState& state,
                  const at::Tensor& grad, const Dropout* dropout = nullptr,
                  const Parameter& input_bias = {});

// Returns whether rows of `width` have a fused LayerNorm. A GPU falls back to the reference
// backend, which is correct but slow, for rows that are wider than one thread block can hold.
bool HasFastNorm(const Compute& compute, int64_t width);

}  // namespace drover
