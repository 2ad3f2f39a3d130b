#include "trainer/model/block.h"

#include <ATen/ops/index_select.h>

#include "common/random.h"
#include "trainer/kernels/activation.h"

namespace drover {

ResidualOutput::ResidualOutput(const Model& model, const std::string& prefix)
    : linear_(model.GetLinear(prefix + ".output")), norm_(model.GetNorm(prefix + ".norm")) {}

void ResidualOutput::Allocate(const Pass& pass, int64_t rows) {
  sum_ = pass.New(rows, linear_.bias.weight.size(0));
  y_ = pass.New(rows, sum_.size(1));
}

at::Tensor ResidualOutput::Forward(const Pass& pass, const at::Tensor& h, const at::Tensor& x,
                                   Dropout dropout) {
  LinearForward(pass.compute(), linear_, h, sum_);
  dropout_ = std::move(dropout);
  ApplyDropout(pass.compute(), dropout_, sum_);
  AddNormForward(pass.compute(), norm_, sum_, x, y_);
  return y_;
}

void ResidualOutput::Backward(const Pass& pass, const at::Tensor& gradient, const at::Tensor& dh) {
  NormBackward(pass.compute(), norm_, sum_, gradient);
  // The sum is spent, so it can hold the masked copy.
  dlinear_ = dropout_.probability > 0 ? sum_.copy_(gradient) : gradient;
  ApplyDropout(pass.compute(), dropout_, dlinear_);
  SetInputGradient(pass.compute(), linear_, dlinear_, dh);
}

void ResidualOutput::AddGradients(const Pass& pass, const at::Tensor& h) const {
  AddWeightGradients(pass.compute(), linear_, h, dlinear_);
}

Block::Block(const Model& model, BlockUse use)
    : config_(model.config),
      qkv_(model.GetLinear("attention." + std::to_string(use.attention) + ".query", 3)),
      attention_output_(model, "attention." + std::to_string(use.attention)),
      expand_(model.GetLinear("ffn." + std::to_string(use.ffn) + ".input")),
      ffn_output_(model, "ffn." + std::to_string(use.ffn)) {}

at::Tensor Block::Forward(Pass& pass, const at::Tensor& x, const at::Tensor& kept) {
  kept_ = kept;
  return FeedForward(pass, AttendForward(pass, x));
}

at::Tensor Block::Backward(const Pass& pass, const at::Tensor& gradient) {
  FeedBackward(pass, gradient);
  return AttendBackward(pass, gradient);
}

at::Tensor Block::Keep(const Pass& pass, const at::Tensor& all) const {
  if (!kept_.defined()) return all;
  at::Tensor some = pass.New(kept_.size(0), all.size(1));
  return at::index_select_out(some, all, 0, kept_);
}

at::Tensor Block::Spread(const Pass& pass, const at::Tensor& some) const {
  if (!kept_.defined()) return some;
  return pass.New(pass.rows(), some.size(1)).zero_().index_add_(0, kept_, some);
}

at::Tensor Block::AttendForward(Pass& pass, const at::Tensor& x) {
  attention_input_ = x;
  attention_ = {.heads = config_.num_attention_heads(),
                .offsets = pass.batch().offsets,
                .device_offsets = pass.offsets(),
                .dropout = pass.NextDropout(config_.attention_probs_dropout_prob()),
                .batch_key = Key(pass.batch().dropout_keys[0], pass.batch().dropout_keys[1]),
                .qkv = pass.New(pass.rows(), 3 * x.size(1)),
                .context = pass.New(pass.rows(), x.size(1))};
  LinearForward(pass.compute(), qkv_, x, attention_.qkv);
  AttentionForward(pass.compute(), attention_);
  kept_context_ = Keep(pass, attention_.context);
  attention_output_.Allocate(pass, kept_context_.size(0));
  return attention_output_.Forward(pass, kept_context_, Keep(pass, x),
                                   pass.NextDropout(config_.hidden_dropout_prob(), kept_));
}

at::Tensor Block::AttendBackward(const Pass& pass, const at::Tensor& gradient) {
  at::Tensor dx = kept_.defined() ? pass.New(pass.rows(), attention_.width()) : gradient;
  const auto temporaries = pass.Temporaries();
  const at::Tensor dcontext = pass.New(gradient.size(0), attention_.width());
  const at::Tensor dqkv = pass.New(pass.rows(), 3 * attention_.width());
  attention_output_.Backward(pass, gradient, dcontext);
  attention_output_.AddGradients(pass, kept_context_);
  AttentionBackward(pass.compute(), attention_, Spread(pass, dcontext), dqkv);
  AddWeightGradients(pass.compute(), qkv_, attention_input_, dqkv);
  if (kept_.defined()) dx.copy_(Spread(pass, gradient));
  AddInputGradient(pass.compute(), qkv_, dqkv, dx);
  return dx;
}

at::Tensor Block::FeedForward(Pass& pass, const at::Tensor& x) {
  ffn_input_ = x;
  expanded_ = pass.New(x.size(0), config_.intermediate_size());
  ffn_output_.Allocate(pass, x.size(0));
  const auto temporaries = pass.Temporaries();
  const at::Tensor activated = pass.New(x.size(0), config_.intermediate_size());
  LinearForward(pass.compute(), expand_, x, expanded_);
  ActivationForward(pass.compute(), config_.hidden_act(), expanded_, activated);
  return ffn_output_.Forward(pass, activated, x,
                             pass.NextDropout(config_.hidden_dropout_prob(), kept_));
}

void Block::FeedBackward(const Pass& pass, const at::Tensor& gradient) {
  const auto temporaries = pass.Temporaries();
  const at::Tensor dexpanded = pass.New(gradient.size(0), config_.intermediate_size());
  ffn_output_.Backward(pass, gradient, dexpanded);
  ActivationBackward(pass.compute(), config_.hidden_act(), expanded_, dexpanded);
  ffn_output_.AddGradients(pass, expanded_);  // Which now holds the activation's output.
  AddWeightGradients(pass.compute(), expand_, ffn_input_, dexpanded);
  AddInputGradient(pass.compute(), expand_, dexpanded, gradient);
}

}  // namespace drover
