// BERT's Transformer block, which applies LayerNorm after each residual addition, with its
// backward pass written out by hand.
#pragma once

#include <string>

#include "artifacts/block_spec.h"
#include "trainer/kernels/attention.h"
#include "trainer/model/block.h"
#include "trainer/model/model.h"
#include "trainer/model/output_rows.h"

namespace drover {

// The end of both the attention and the feed-forward sublayer:
// y = LayerNorm(x + Dropout(Linear(h))).
class ResidualOutput {
 public:
  // Uses the modules PREFIX.output and PREFIX.norm of `model`.
  ResidualOutput(const Model& model, const std::string& prefix);

  // Allocates the activations that the next Forward saves. It is a separate call so that the caller
  // can allocate them outside its scope of temporaries. If `y` is defined, Forward writes there.
  void Allocate(const Pass& pass, int64_t rows, const at::Tensor& y = {});

  // Returns y [rows, hidden], given h [rows, width of h] and the residual x [rows, hidden].
  at::Tensor Forward(const Pass& pass, const at::Tensor& h, const at::Tensor& x,
                     const Dropout& dropout);

  // Backward pass of the latest Forward. Adds to the gradients of the norm and the linear's bias.
  //   grad    [rows, hidden]      dL/dy on entry, overwritten with dL/dx
  //   grad_h  [rows, width of h]  receives dL/dh
  // The linear layer's weight gradient is left to QueueWeightGradients.
  void Backward(const Pass& pass, const at::Tensor& grad, const at::Tensor& grad_h,
                const WeightGradientQueue& queue);

  // Gives `queue` the linear layer's weight gradient. Call it after Backward and before changing
  // `grad`. It is a separate call because the caller may have to recompute `h` in between.
  void QueueWeightGradients(const at::Tensor& h, WeightGradientQueue& queue) const;

 private:
  Linear linear_;
  Norm norm_;

  // The state of the latest pass. The tensors are [rows, hidden].
  Dropout dropout_;
  at::Tensor sum_;  // x + Dropout(Linear(h)), the input of the LayerNorm.
  at::Tensor y_;
  NormState norm_state_;
  at::Tensor grad_linear_;  // The gradient of the linear layer's output.
};

// Self-attention and then a feed-forward network, each of which ends in a ResidualOutput.
class PostNormBlock final : public EncoderBlock {
 public:
  // `model` must outlive this object.
  PostNormBlock(const Model& model, BlockUse use);

  at::Tensor Forward(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) override;
  void ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) override;
  void Recompute(const Pass& pass) override;
  const at::Tensor& qkv() const override { return attention_.qkv; }
  at::Tensor Backward(const Pass& pass, const at::Tensor& grad, const at::Tensor& qkv_loss_grad,
                      WeightGradientQueue& queue) override;

 private:
  // Records a new forward pass's inputs, and takes its three dropout masks from `pass`.
  void Begin(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows);

  // Drops the references to attention's results. Fused attention allocates those outside the
  // workspace, so their memory is freed only when no reference is left.
  void ReleaseAttention();

  // The attention sublayer maps [tokens, hidden] to [rows, hidden]. Its backward pass overwrites
  // `grad`, and returns the gradient of `x`.
  at::Tensor AttendForward(const Pass& pass, const at::Tensor& x);
  at::Tensor AttendBackward(const Pass& pass, const at::Tensor& grad,
                            const at::Tensor& qkv_loss_grad, WeightGradientQueue& queue);

  // The feed-forward sublayer maps [rows, hidden] to the same shape, in `output` if that is
  // defined. Its backward pass overwrites `grad` with the gradient of `x`.
  at::Tensor FfnForward(const Pass& pass, const at::Tensor& x, const at::Tensor& output = {});
  void FfnBackward(const Pass& pass, const at::Tensor& grad, WeightGradientQueue& queue);

  const ModelConfig& config_;
  bool fuses_attention_;
  Linear qkv_;
  ResidualOutput attention_output_;
  Linear ffn_up_;  // From the hidden width to the intermediate width.
  ResidualOutput ffn_output_;

  // The state of the latest forward pass.
  OutputRows output_rows_;
  Dropout probs_dropout_, attention_dropout_, ffn_dropout_;
  at::Tensor attention_input_;  // [tokens, hidden]
  Attention attention_;
  at::Tensor context_rows_;  // [rows, hidden]: attention's context at the output rows.
  at::Tensor ffn_input_;     // [rows, hidden]
  at::Tensor intermediate_;  // [rows, intermediate]: ffn_up_'s output, before bias and activation.
};

}  // namespace drover
