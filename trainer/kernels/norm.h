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

// x = Dropout(x) + residual, if `residual` is defined; then y = LayerNorm(x).
void AddNormForward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                    const at::Tensor& residual, const at::Tensor& y, const Dropout& dropout = {});

// Turns `gradient` from y's into the sum's, and adds to the gain's and the bias's. `x` is as the
// forward pass left it. Given the `dropout`, it also sets `x` to the gradient from before that.
void NormBackward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                  const at::Tensor& gradient, const Dropout* dropout = nullptr);

}  // namespace drover
