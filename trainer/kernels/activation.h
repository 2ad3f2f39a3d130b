// A bias addition fused with GELU. The function f is the exact GELU, or its tanh approximation for
// ACTIVATION_GELU_NEW.
#pragma once

#include "common/job/job.pb.h"
#include "device/compute.h"
#include "optim/parameters.h"

namespace drover {

// Computes y = f(x + bias).
//   bias  [width], whose fp32 master weight is read
//   x     [rows, width], compute dtype
//   y     [rows, width], compute dtype; overwritten
void ActivationForward(const Compute& compute, Activation activation, const Parameter& bias,
                       const at::Tensor& x, const at::Tensor& y);

// Backward pass of y = f(x + bias).
//   bias  [width]; dL/dbias is accumulated into its fp32 gradient
//   x     [rows, width], compute dtype; the forward input on entry, overwritten with y
//   grad  [rows, width], compute dtype; dL/dy on entry, overwritten with dL/dx
// The next layer's weight gradient needs y, and recomputing y here costs less than storing it.
void ActivationBackward(const Compute& compute, Activation activation, const Parameter& bias,
                        const at::Tensor& x, const at::Tensor& grad);

}  // namespace drover
