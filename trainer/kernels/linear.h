// y = x W^T + b, with products in Compute::dtype and sums in fp32.
#pragma once

#include "device/compute.h"
#include "optim/parameters.h"

namespace drover {

struct Linear {
  Parameter weight;  // [out, in]
  Parameter bias;    // [out]

  // For a layer whose bias the next kernel adds.
  Linear WithoutBias() const { return {.weight = weight}; }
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

// The bias's part of that: the sums of dy's columns.
void AddBiasGradient(const Compute& compute, const Parameter& bias, const at::Tensor& dy);

// The width to allocate for rows of `width` that only products and losses touch. Tensor cores want
// each row aligned, and a vocabulary's size is often odd.
int64_t PaddedWidth(const Compute& compute, int64_t width);

// The layer with PaddedWidth outputs, so that cuBLAS can use its fastest kernels. The extra rows of
// its weight and bias are whatever follows those in their flat buffers. The caller must ignore the
// extra outputs and give them a gradient of zero, which then changes nothing.
Linear PadOutputs(const Compute& compute, Linear linear);

}  // namespace drover
