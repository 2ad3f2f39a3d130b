#include "trainer/model/pre_norm_block.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "artifacts/families/family.h"
#include "device/trace_range.h"
#include "trainer/kernels/geglu.h"
#include "trainer/kernels/residual.h"
#include "trainer/kernels/rotary.h"

namespace drover {

PreNormBlock::PreNormBlock(const Model& model, int layer, at::Tensor rotary_table)
    : config_(model.config),
      radius_(AttentionRadius(config_, layer)),
      fuses_attention_(
          IsFused(ChooseAttentionBackend(model.compute, rotary_table.size(1), radius_))),
      rotary_table_(std::move(rotary_table)),
      qkv_(model.GetLinear(absl::StrCat("attention.", layer, ".query"), 3).WithoutBias()),
      attention_output_(
          model.GetLinear(absl::StrCat("attention.", layer, ".output")).WithoutBias()),
      ffn_norm_(model.GetNorm(absl::StrCat("ffn.", layer, ".norm"))),
      ffn_up_(model.GetLinear(absl::StrCat("ffn.", layer, ".input"), 2).WithoutBias()),
      ffn_output_(model.GetLinear(absl::StrCat("ffn.", layer, ".output")).WithoutBias()) {
  if (layer > 0) attention_norm_ = model.GetNorm(absl::StrCat("attention.", layer, ".norm"));
}

void PreNormBlock::Begin(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) {
  input_ = x;
  output_rows_ = {output_rows};
  positions_ = pass.positions();
  // In Transformers, the attention output has the dropout rate of the probabilities.
  probs_dropout_ = pass.NextDropout(config_.attention_probs_dropout_prob());
  attention_dropout_ = pass.NextDropout(config_.attention_probs_dropout_prob(), output_rows);
  ffn_dropout_ = pass.NextDropout(config_.mlp_dropout_prob(), output_rows);
}

at::Tensor PreNormBlock::Forward(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) {
  Begin(pass, x, output_rows);
  SaveActivations(pass);
  at::Tensor output = pass.NewFloats(middle_.sizes());
  FinishForward(pass, output);
  return output;
}

void PreNormBlock::ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) {
  const auto temporaries = pass.Temporaries();
  Begin(pass, x, /*output_rows=*/{});
  SaveActivations(pass);
  FinishForward(pass, output);
  ReleaseAttention();
}

void PreNormBlock::ReleaseAttention() {
  attention_ = {};
  context_rows_.reset();
}

void PreNormBlock::Recompute(const Pass& pass) { SaveActivations(pass); }

at::Tensor PreNormBlock::AttentionInput(const Pass& pass) {
  at::Tensor normed = pass.New(pass.rows(), input_.size(1));
  if (!attention_norm_) return normed.copy_(input_);
  attention_norm_state_ =
      AddNormForward(pass.compute(), *attention_norm_, input_, /*residual=*/{}, normed);
  return normed;
}

void PreNormBlock::SaveActivations(const Pass& pass) {
  const Compute& compute = pass.compute();
  const int64_t hidden = config_.hidden_size();
  {
    const TraceRange trace("attention");
    attention_ =
        pass.NewAttention(config_.num_attention_heads(), hidden, probs_dropout_, fuses_attention_);
    attention_.radius = radius_;
    const auto temporaries = pass.Temporaries();
    LinearForward(compute, qkv_, AttentionInput(pass), attention_.qkv);
    Rotate(compute, rotary_table_, positions_, Rotation::kForward, attention_.qkv);
    AttentionForward(compute, attention_);
  }
  const TraceRange trace("feed-forward");
  context_rows_ = output_rows_.Gather(pass, attention_.context);
  const int64_t rows = context_rows_.size(0);
  middle_ = pass.NewFloats({rows, hidden});
  intermediate_ = pass.New(rows, 2 * int64_t{config_.intermediate_size()});
  const auto temporaries = pass.Temporaries();
  const at::Tensor normed = pass.New(rows, hidden);
  LinearForward(compute, attention_output_, context_rows_, middle_);
  AddNormForward(compute, ffn_norm_, middle_, output_rows_.Gather(pass, input_), normed,
                 attention_dropout_);
  LinearForward(compute, ffn_up_, normed, intermediate_);
}

void PreNormBlock::FinishForward(const Pass& pass, const at::Tensor& output) const {
  const TraceRange trace("feed-forward");
  const auto temporaries = pass.Temporaries();
  const at::Tensor gated = pass.New(output.size(0), config_.intermediate_size());
  const at::Tensor branch = pass.New(output.size(0), output.size(1));
  GegluForward(pass.compute(), config_.hidden_act(), intermediate_, gated);
  ApplyDropout(pass.compute(), ffn_dropout_, gated);
  LinearForward(pass.compute(), ffn_output_, gated, branch);
  AddToResidual(pass.compute(), middle_, branch, output);
}

at::Tensor PreNormBlock::Backward(const Pass& pass, const at::Tensor& grad,
                                  const at::Tensor& qkv_loss_grad, WeightGradientQueue& queue) {
  at::Tensor grad_x = output_rows_.is_all() ? grad : pass.NewLike(grad, pass.rows());
  // A block's weight gradients are all deferred or none is. Deferred ones read the
  // sublayers' buffers later, so those then stay allocated until the pass ends.
  std::optional<Workspace::Scope> temporaries;
  if (!queue.Defers(ffn_output_)) temporaries.emplace(pass.workspace());
  const at::Tensor rounded_grad = pass.New(grad.size(0), grad.size(1));
  FfnBackward(pass, grad, rounded_grad, queue);
  if (!output_rows_.is_all()) grad_x.zero_().index_add_(0, output_rows_.indices, grad);
  AttendBackward(pass, rounded_grad, qkv_loss_grad, grad_x, queue);
  ReleaseAttention();
  return grad_x;
}

void PreNormBlock::FfnBackward(const Pass& pass, const at::Tensor& grad,
                               const at::Tensor& rounded_grad, WeightGradientQueue& queue) const {
  const TraceRange trace("feed-forward");
  const Compute& compute = pass.compute();
  const at::Tensor grad_branch = pass.New(grad.size(0), grad.size(1)).copy_(grad);
  const at::Tensor gated = pass.New(grad.size(0), config_.intermediate_size());
  SetInputGradient(compute, ffn_output_, grad_branch, gated);
  ApplyDropout(compute, ffn_dropout_, gated);
  // This turns `gated` from its gradient into its value, and intermediate_ into its gradient.
  GegluBackward(compute, config_.hidden_act(), intermediate_, gated);
  ApplyDropout(compute, ffn_dropout_, gated);
  queue.Add(ffn_output_, gated, grad_branch);
  const at::Tensor normed = pass.New(grad.size(0), grad.size(1));
  const NormState norm_state = AddNormForward(compute, ffn_norm_, middle_, /*residual=*/{}, normed);
  queue.Add(ffn_up_, normed, intermediate_);

  SetInputGradient(compute, ffn_up_, intermediate_, rounded_grad);
  NormBackward(compute, ffn_norm_, norm_state, rounded_grad);
  AddToResidual(compute, grad, rounded_grad, grad, /*copy_to_branch=*/true);
}

void PreNormBlock::AttendBackward(const Pass& pass, const at::Tensor& grad_attended,
                                  const at::Tensor& qkv_loss_grad, const at::Tensor& grad_x,
                                  WeightGradientQueue& queue) {
  const TraceRange trace("attention");
  const Compute& compute = pass.compute();
  const at::Tensor normed = AttentionInput(pass);
  const auto temporaries = pass.Temporaries();
  const at::Tensor grad_context = pass.New(grad_attended.size(0), attention_.width());
  ApplyDropout(compute, attention_dropout_, grad_attended);
  SetInputGradient(compute, attention_output_, grad_attended, grad_context);
  queue.Add(attention_output_, context_rows_, grad_attended);

  const at::Tensor grad_qkv =
      fuses_attention_ ? attention_.qkv : pass.New(pass.rows(), 3 * attention_.width());
  const at::Tensor grad_tokens = output_rows_.Scatter(pass, grad_context);
  AttentionBackward(compute, attention_, grad_tokens, grad_qkv, /*qkv_bias=*/{});
  if (qkv_loss_grad.defined()) grad_qkv.add_(qkv_loss_grad);
  Rotate(compute, rotary_table_, positions_, Rotation::kBackward, grad_qkv);
  // A deferred weight gradient reads grad_qkv after the temporaries are gone, so it is copied over
  // the saved query, key and value. Fused attention has written it there.
  const bool copies = queue.Defers(qkv_) && !fuses_attention_;
  queue.Add(qkv_, normed, copies ? attention_.qkv.copy_(grad_qkv) : grad_qkv);

  SetInputGradient(compute, qkv_, grad_qkv, grad_tokens);
  if (attention_norm_) NormBackward(compute, *attention_norm_, attention_norm_state_, grad_tokens);
  AddToResidual(compute, grad_x, grad_tokens, grad_x);
}

}  // namespace drover
