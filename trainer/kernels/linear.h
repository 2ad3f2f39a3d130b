// The forward and backward passes of a linear layer, y = x W^T + b. The GEMMs read their operands
// in the compute dtype, and accumulate in fp32.
#pragma once

#include "device/compute.h"
#include "optim/parameters.h"

namespace drover {

// The parameters of a linear layer. The bias may be empty.
struct Linear {
  Parameter weight;  // [out, in]
  Parameter bias;    // [out]

  // Returns the layer without its bias, for when the next kernel fuses the bias addition.
  Linear WithoutBias() const { return {.weight = weight}; }
};

// Computes out = a b. `a` and `b` are in the compute dtype, and may be transposed views. `out` is
// in the compute dtype or in fp32.
void MatMul(const Compute& compute, const at::Tensor& a, const at::Tensor& b,
            const at::Tensor& out);

// Computes y = x W^T + b.
//   x  [rows, in], compute dtype
//   y  [rows, out], compute dtype or fp32; overwritten
void LinearForward(const Compute& compute, const Linear& linear, const at::Tensor& x,
                   const at::Tensor& y);

// SetInputGradient computes grad_x = grad_y W, and AddInputGradient grad_x += grad_y W.
//   grad_y  [rows, out], compute dtype
//   grad_x  [rows, in]
void SetInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& grad_y,
                      const at::Tensor& grad_x);
void AddInputGradient(const Compute& compute, const Linear& linear, const at::Tensor& grad_y,
                      const at::Tensor& grad_x);

// Accumulates grad_y^T x into the weight's gradient and, if the layer has a bias, the column sums
// of `grad_y` into the bias's. Both go straight into the fp32 gradients, so the contributions from
// the uses of a shared layer are never rounded to 16 bits.
//   x       [rows, in], compute dtype
//   grad_y  [rows, out], compute dtype
void AddWeightGradients(const Compute& compute, const Linear& linear, const at::Tensor& x,
                        const at::Tensor& grad_y);

// Accumulates the column sums of `grad_y`, [rows, out], into the fp32 gradient of `bias`.
void AddBiasGradient(const Compute& compute, const Parameter& bias, const at::Tensor& grad_y);

// Returns the row stride to allocate for logits with `width` columns. The GPU backend rounds up to
// a multiple of 8, because tensor cores need aligned rows and a vocabulary's size often is not one.
int64_t PaddedWidth(const Compute& compute, int64_t width);

// Returns a view of the layer with PaddedWidth outputs, so that cuBLAS can use its fastest kernels.
// The extra rows of the weight and bias alias whatever follows them in the flat buffers. The caller
// must ignore the extra outputs and give them zero gradients, which leave that memory unchanged.
Linear PadOutputs(const Compute& compute, Linear linear);

}  // namespace drover
