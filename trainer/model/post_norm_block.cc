#include "trainer/model/post_norm_block.h"

#include "device/trace_range.h"
#include "trainer/kernels/activation.h"

namespace drover {

ResidualOutput::ResidualOutput(const Model& model, const std::string& prefix)
    : linear_(model.GetLinear(prefix + ".output")), norm_(model.GetNorm(prefix + ".norm")) {}

void ResidualOutput::Allocate(const Pass& pass, int64_t rows, const at::Tensor& y) {
  sum_ = pass.New(rows, linear_.bias.weight.size(0));
  y_ = y.defined() ? y : pass.New(rows, sum_.size(1));
}

at::Tensor ResidualOutput::Forward(const Pass& pass, const at::Tensor& h, const at::Tensor& x,
                                   const Dropout& dropout) {
  dropout_ = dropout;
  LinearForward(pass.compute(), linear_, h, sum_);
  norm_state_ = AddNormForward(pass.compute(), norm_, sum_, x, y_, dropout_);
  return y_;
}

void ResidualOutput::Backward(const Pass& pass, const at::Tensor& grad, const at::Tensor& grad_h,
                              const WeightGradientQueue& queue) {
  // The linear layer needs its own copy of the gradient if dropout masks it, or if its weight
  // gradient is deferred and `grad` will have changed by then. NormBackward writes that copy over
  // sum_, which nothing reads afterwards.
  const bool copies = dropout_.probability > 0 || queue.Defers(linear_);
  NormBackward(pass.compute(), norm_, norm_state_, grad, copies ? &dropout_ : nullptr,
               linear_.bias);
  grad_linear_ = copies ? sum_ : grad;
  SetInputGradient(pass.compute(), linear_, grad_linear_, grad_h);
}

void ResidualOutput::QueueWeightGradients(const at::Tensor& h, WeightGradientQueue& queue) const {
  queue.Add(linear_.WithoutBias(), h, grad_linear_);
}

PostNormBlock::PostNormBlock(const Model& model, BlockUse use)
    : config_(model.config),
      fuses_attention_(IsFused(ChooseAttentionBackend(
          model.compute, config_.hidden_size() / config_.num_attention_heads()))),
      qkv_(model.GetLinear("attention." + std::to_string(use.attention) + ".query", 3)),
      attention_output_(model, "attention." + std::to_string(use.attention)),
      ffn_up_(model.GetLinear("ffn." + std::to_string(use.ffn) + ".input")),
      ffn_output_(model, "ffn." + std::to_string(use.ffn)) {}

void PostNormBlock::Begin(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) {
  attention_input_ = x;
  output_rows_ = {output_rows};
  probs_dropout_ = pass.NextDropout(config_.attention_probs_dropout_prob());
  attention_dropout_ = pass.NextDropout(
      config_.attention_output_dropout() ? config_.hidden_dropout_prob() : 0, output_rows);
  ffn_dropout_ = pass.NextDropout(config_.hidden_dropout_prob(), output_rows);
}

at::Tensor PostNormBlock::Forward(Pass& pass, const at::Tensor& x, const at::Tensor& output_rows) {
  Begin(pass, x, output_rows);
  return FfnForward(pass, AttendForward(pass, x));
}

void PostNormBlock::ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) {
  const auto temporaries = pass.Temporaries();
  Begin(pass, x, /*output_rows=*/{});
  FfnForward(pass, AttendForward(pass, x), output);
  ReleaseAttention();
}

void PostNormBlock::ReleaseAttention() {
  attention_ = {};
  context_rows_.reset();
}

void PostNormBlock::Recompute(const Pass& pass) {
  FfnForward(pass, AttendForward(pass, attention_input_));
}

at::Tensor PostNormBlock::Backward(const Pass& pass, const at::Tensor& grad,
                                   const at::Tensor& qkv_loss_grad, WeightGradientQueue& queue) {
  FfnBackward(pass, grad, queue);
  at::Tensor grad_x = AttendBackward(pass, grad, qkv_loss_grad, queue);
  ReleaseAttention();
  return grad_x;
}

at::Tensor PostNormBlock::AttendForward(const Pass& pass, const at::Tensor& x) {
  const TraceRange trace("attention");
  attention_ =
      pass.NewAttention(config_.num_attention_heads(), x.size(1), probs_dropout_, fuses_attention_);
  LinearForward(pass.compute(), qkv_, x, attention_.qkv);
  AttentionForward(pass.compute(), attention_);
  context_rows_ = output_rows_.Gather(pass, attention_.context);
  attention_output_.Allocate(pass, context_rows_.size(0));
  return attention_output_.Forward(pass, context_rows_, output_rows_.Gather(pass, x),
                                   attention_dropout_);
}

at::Tensor PostNormBlock::AttendBackward(const Pass& pass, const at::Tensor& grad,
                                         const at::Tensor& qkv_loss_grad,
                                         WeightGradientQueue& queue) {
  const TraceRange trace("attention");
  at::Tensor grad_x = output_rows_.is_all() ? grad : pass.NewLike(grad, pass.rows());
  const auto temporaries = pass.Temporaries();
  const at::Tensor grad_context = pass.New(grad.size(0), attention_.width());
  const at::Tensor grad_qkv =
      fuses_attention_ ? attention_.qkv : pass.New(pass.rows(), 3 * attention_.width());
  attention_output_.Backward(pass, grad, grad_context, queue);
  attention_output_.QueueWeightGradients(context_rows_, queue);
  AttentionBackward(pass.compute(), attention_, output_rows_.Scatter(pass, grad_context), grad_qkv,
                    qkv_.bias);
  if (qkv_loss_grad.defined()) {
    grad_qkv.add_(qkv_loss_grad);
    AddBiasGradient(pass.compute(), qkv_.bias, qkv_loss_grad);
  }
  // A deferred weight gradient reads grad_qkv after the temporaries are gone, so grad_qkv is copied
  // over the saved query, key and value, which are no longer needed. Fused attention has written it
  // there.
  const bool copies = queue.Defers(qkv_) && !fuses_attention_;
  queue.Add(qkv_.WithoutBias(), attention_input_,
            copies ? attention_.qkv.copy_(grad_qkv) : grad_qkv);
  if (!output_rows_.is_all()) grad_x.zero_().index_add_(0, output_rows_.indices, grad);
  AddInputGradient(pass.compute(), qkv_, grad_qkv, grad_x);
  return grad_x;
}

at::Tensor PostNormBlock::FfnForward(const Pass& pass, const at::Tensor& x,
                                     const at::Tensor& output) {
  const TraceRange trace("feed-forward");
  ffn_input_ = x;
  intermediate_ = pass.New(x.size(0), config_.intermediate_size());
  ffn_output_.Allocate(pass, x.size(0), output);
  const auto temporaries = pass.Temporaries();
  const at::Tensor activated = pass.New(x.size(0), config_.intermediate_size());
  LinearForward(pass.compute(), ffn_up_.WithoutBias(), x, intermediate_);
  ActivationForward(pass.compute(), config_.hidden_act(), ffn_up_.bias, intermediate_, activated);
  return ffn_output_.Forward(pass, activated, x, ffn_dropout_);
}

void PostNormBlock::FfnBackward(const Pass& pass, const at::Tensor& grad,
                                WeightGradientQueue& queue) {
  const TraceRange trace("feed-forward");
  const auto allocate = [&] { return pass.New(grad.size(0), config_.intermediate_size()); };
  // A deferred weight gradient reads grad_intermediate later, so it cannot be a temporary.
  const at::Tensor persistent = queue.Defers(ffn_up_) ? allocate() : at::Tensor();
  const auto temporaries = pass.Temporaries();
  const at::Tensor grad_intermediate = persistent.defined() ? persistent : allocate();
  ffn_output_.Backward(pass, grad, grad_intermediate, queue);
  ActivationBackward(pass.compute(), config_.hidden_act(), ffn_up_.bias, intermediate_,
                     grad_intermediate);
  // ActivationBackward has replaced intermediate_ with the activation's output.
  ffn_output_.QueueWeightGradients(intermediate_, queue);
  queue.Add(ffn_up_.WithoutBias(), ffn_input_, grad_intermediate);
  AddInputGradient(pass.compute(), ffn_up_, grad_intermediate, grad);
}

}  // namespace drover
