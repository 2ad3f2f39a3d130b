// LayerNorm, with the residual addition before it.
#pragma once

#include "optim/parameters.h"
#include "trainer/kernels/compute.h"

namespace drover {

struct Norm {
  Parameter gain;
  Parameter bias;
  double epsilon = 0;
};

// x += residual, if that is defined; then y = LayerNorm(x).
void AddNormForward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                    const at::Tensor& residual, const at::Tensor& y);

// Turns `gradient` from y's into x's, and adds to the gain's and the bias's. `x` is as the forward
// pass left it.
void NormBackward(const Compute& compute, const Norm& norm, const at::Tensor& x,
                  const at::Tensor& gradient);

}  // namespace drover
