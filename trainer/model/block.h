// The interface through which the encoder runs its blocks. artifacts/block_spec.h describes each
// block's tensors and costs.
#pragma once

#include "trainer/model/pass.h"
#include "trainer/model/weight_gradient_queue.h"

namespace drover {

// One block at one position in the encoder. It holds the activations of its latest forward pass, so
// blocks that share weights are separate objects with views of the same parameters.
class EncoderBlock {
 public:
  virtual ~EncoderBlock() = default;

  // Runs the block, and saves the activations that Backward needs in the pass's workspace.
  //   x            [tokens, hidden]
  //   output_rows  int32 [rows], on the device: the tokens to compute outputs for, or
  //                undefined for every token
  // Returns [rows, hidden].
  virtual at::Tensor Forward(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) = 0;

  // Runs the block on all tokens without saving activations. `x` and `output` are
  // [tokens, hidden], and may be the same tensor unless Recompute is to follow.
  virtual void ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) = 0;

  // Repeats the latest ForwardInto with the same dropout masks, and saves the activations that
  // Backward needs. The input of that call must still be intact.
  virtual void Recompute(const Pass& pass) = 0;

  // The queries, keys and values that attention read in the latest Forward: [tokens, 3 * hidden].
  // Backward overwrites them.
  virtual const at::Tensor& qkv() const = 0;

  // Backward pass of the latest Forward or Recompute. It may be called only once for each.
  //   grad           [rows, hidden]        dL/d(output) on entry, and overwritten
  //   qkv_loss_grad  [tokens, 3 * hidden]  the gradient of a loss that reads qkv(), or undefined
  //   queue          receives every linear layer's weight gradient; others are added at once
  // Returns dL/dx, [tokens, hidden]. That is `grad` itself if `output_rows` was undefined.
  virtual at::Tensor Backward(const Pass& pass, const at::Tensor& grad,
                              const at::Tensor& qkv_loss_grad, WeightGradientQueue& queue) = 0;
};

}  // namespace drover
