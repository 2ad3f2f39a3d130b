// y = x W^T + b, with products in Compute::dtype and sums in fp32.
#pragma once

#include "optim/parameters.h"
#include "trainer/kernels/compute.h"

namespace drover {

struct Linear {
  Parameter weight;  // [out, in]
  Parameter bias;    // [out]
};

void LinearForward(const Compute& compute, const Linear& linear, const at::Tensor& x,
                   const at::Tensor& y);

// dx = dy W, or dx += dy W.
void SetInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& dy,
                      const at::Tensor& dx);
void AddInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& dy,
                      const at::Tensor& dx);

// Adds straight into the fp32 gradients, so the uses of a shared layer never round each other.
void AddWeightGradients(const Compute& compute, const Linear& linear, const at::Tensor& x,
                        const at::Tensor& dy);

}  // namespace drover
