#pragma once

#include "common/job/job.pb.h"
#include "device/compute.h"
#include "optim/parameters.h"

namespace drover {

// y = f(x + bias).
void ActivationForward(const Compute& compute, Activation activation, const Parameter& bias,
                       const at::Tensor& x, const at::Tensor& y);

// Turns `gradient` from y's into x's, adds to the bias's, and turns `x` into y. The next layer's
// weight gradient needs y, and computing it again here costs less than keeping it.
void ActivationBackward(const Compute& compute, Activation activation, const Parameter& bias,
                        const at::Tensor& x, const at::Tensor& gradient);

}  // namespace drover
