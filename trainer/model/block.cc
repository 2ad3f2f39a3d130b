#include "trainer/model/block.h"

#include "common/random.h"
#include "trainer/kernels/activation.h"

namespace drover {

ResidualOutput::ResidualOutput(const Model& model, const std::string& prefix)
    : linear_(model.GetLinear(prefix + ".output")),
      norm_(model.GetNorm(prefix + ".norm")),
      dropout_probability_(model.config.hidden_dropout_prob()) {}

void ResidualOutput::Allocate(const Pass& pass) {
  sum_ = pass.New(pass.rows(), linear_.bias.weight.size(0));
  y_ = pass.New(pass.rows(), sum_.size(1));
}

at::Tensor ResidualOutput::Forward(Pass& pass, const at::Tensor& h, const at::Tensor& x) {
  LinearForward(pass.compute(), linear_, h, sum_);
  dropout_ = pass.NextDropout(dropout_probability_);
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

at::Tensor Block::Forward(Pass& pass, const at::Tensor& x) {
  return FeedForward(pass, AttendForward(pass, x));
}

void Block::Backward(const Pass& pass, const at::Tensor& gradient) {
  FeedBackward(pass, gradient);
  AttendBackward(pass, gradient);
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
  attention_output_.Allocate(pass);
  LinearForward(pass.compute(), qkv_, x, attention_.qkv);
  AttentionForward(pass.compute(), attention_);
  return attention_output_.Forward(pass, attention_.context, x);
}

void Block::AttendBackward(const Pass& pass, const at::Tensor& gradient) {
  const auto temporaries = pass.Temporaries();
  const at::Tensor dcontext = pass.New(pass.rows(), attention_.width());
  const at::Tensor dqkv = pass.New(pass.rows(), 3 * attention_.width());
  attention_output_.Backward(pass, gradient, dcontext);
  attention_output_.AddGradients(pass, attention_.context);
  AttentionBackward(pass.compute(), attention_, dcontext, dqkv);
  AddWeightGradients(pass.compute(), qkv_, attention_input_, dqkv);
  AddInputGradient(pass.compute(), qkv_, dqkv, gradient);
}

at::Tensor Block::FeedForward(Pass& pass, const at::Tensor& x) {
  ffn_input_ = x;
  expanded_ = pass.New(pass.rows(), config_.intermediate_size());
  ffn_output_.Allocate(pass);
  const auto temporaries = pass.Temporaries();
  const at::Tensor activated = pass.New(pass.rows(), config_.intermediate_size());
  LinearForward(pass.compute(), expand_, x, expanded_);
  ActivationForward(pass.compute(), config_.hidden_act(), expanded_, activated);
  return ffn_output_.Forward(pass, activated, x);
}

void Block::FeedBackward(const Pass& pass, const at::Tensor& gradient) {
  const auto temporaries = pass.Temporaries();
  const at::Tensor dexpanded = pass.New(pass.rows(), config_.intermediate_size());
  ffn_output_.Backward(pass, gradient, dexpanded);
  ActivationBackward(pass.compute(), config_.hidden_act(), expanded_, dexpanded);
  ffn_output_.AddGradients(pass, expanded_);  // Which now holds the activation's output.
  AddWeightGradients(pass.compute(), expand_, ffn_input_, dexpanded);
  AddInputGradient(pass.compute(), expand_, dexpanded, gradient);
}

}  // namespace drover
