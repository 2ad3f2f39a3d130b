// ModernBERT's Transformer block, which applies LayerNorm before each sublayer, with its backward
// pass written out by hand.
#pragma once

#include <optional>

#include "trainer/kernels/attention.h"
#include "trainer/model/block.h"
#include "trainer/model/model.h"
#include "trainer/model/output_rows.h"

namespace drover {

// Computes, with rotary positions and no biases,
//   middle = x + Dropout(Linear(Attention(LayerNorm(x))))
//   output = middle + Linear(Dropout(GeGLU(Linear(LayerNorm(middle)))))
// Its input, its output and their gradients are the residual stream, which is always in fp32.
class PreNormBlock final : public EncoderBlock {
 public:
  // `model` must outlive this object. `rotary_table` is from RotaryTable, with this layer's base.
  PreNormBlock(const Model& model, int layer, at::Tensor rotary_table);

  at::Tensor Forward(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) override;
  void ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) override;
  void Recompute(const Pass& pass) override;
  const at::Tensor& qkv() const override { return attention_.qkv; }
  at::Tensor Backward(const Pass& pass, const at::Tensor& grad, const at::Tensor& qkv_loss_grad,
                      WeightGradientQueue& queue) override;

 private:
  // Records a new forward pass's inputs, and takes its three dropout masks from `pass`.
  void Begin(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows);

  // Drops the references to attention's results, which a fused backend allocates itself.
  void ReleaseAttention();

  // Returns LayerNorm(x), [tokens, hidden]. To save memory, the backward pass recomputes both
  // LayerNorms' outputs.
  at::Tensor AttentionInput(const Pass& pass);

  // Runs the block up to and including ffn_up_, which is all that the backward pass needs.
  void SaveActivations(const Pass& pass);

  // Runs the rest of the block, and writes the result to `output`, [rows, hidden].
  void FinishForward(const Pass& pass, const at::Tensor& output) const;

  // The next two functions leave the operands of their weight gradients for the caller to free.

  // The backward pass of the feed-forward sublayer.
  //   grad          [rows, hidden]  dL/d(output) on entry, overwritten with dL/d(middle)
  //   rounded_grad  [rows, hidden]  receives the same in the compute dtype
  void FfnBackward(const Pass& pass, const at::Tensor& grad, const at::Tensor& rounded_grad,
                   WeightGradientQueue& queue) const;

  // The backward pass of the attention sublayer, without its residual connection.
  //   grad_attended  [rows, hidden]    dL/d(middle) in the compute dtype; overwritten
  //   qkv_loss_grad  as in Backward
  //   grad_x         [tokens, hidden]  the sublayer's share of dL/dx is added to this
  void AttendBackward(const Pass& pass, const at::Tensor& grad_attended,
                      const at::Tensor& qkv_loss_grad, const at::Tensor& grad_x,
                      WeightGradientQueue& queue);

  const ModelConfig& config_;
  int radius_;
  bool fuses_attention_;
  at::Tensor rotary_table_;
  std::optional<Norm> attention_norm_;  // The first layer has none.
  Linear qkv_;
  Linear attention_output_;
  Norm ffn_norm_;
  Linear ffn_up_;  // From the hidden width to GeGLU's input and its gate.
  Linear ffn_output_;

  // The state of the latest forward pass.
  OutputRows output_rows_;
  at::Tensor positions_;  // int32 [tokens]
  Dropout probs_dropout_, attention_dropout_, ffn_dropout_;
  at::Tensor input_;  // [tokens, hidden]
  NormState attention_norm_state_;
  Attention attention_;
  at::Tensor context_rows_;  // [rows, hidden]: attention's context at the output rows.
  at::Tensor middle_;        // [rows, hidden]
  at::Tensor intermediate_;  // [rows, 2 * intermediate]: ffn_up_'s output.
};

}  // namespace drover
