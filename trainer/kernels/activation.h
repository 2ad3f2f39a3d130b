#pragma once

#include "common/job.pb.h"
#include "trainer/kernels/compute.h"

namespace drover {

// y = f(x).
void ActivationForward(const Compute& compute, Activation activation, const at::Tensor& x,
                       const at::Tensor& y);

// Turns `gradient` from y's into x's, and `x` into y. The next layer's weight gradient needs y, and
// computing it again here costs less than keeping it.
void ActivationBackward(const Compute& compute, Activation activation, const at::Tensor& x,
                        const at::Tensor& gradient);

}  // namespace drover
