#include "trainer/model/post_norm_block.h"

#include <ATen/ops/index_select.h>

#include "common/random.h"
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

void ResidualOutput::Backward(const Pass& pass, const at::Tensor& gradient, const at::Tensor& dh,
                              const WeightGradientQueue& products) {
  // The sum is spent, so it can hold a copy: a masked one, or one that lasts.
  const bool copies = dropout_.probability > 0 || products.Defers(linear_);
  NormBackward(pass.compute(), norm_, norm_state_, gradient, copies ? &dropout_ : nullptr,
               linear_.bias);
  dlinear_ = copies ? sum_ : gradient;
  SetInputGradient(pass.compute(), linear_, dlinear_, dh);
}

void ResidualOutput::QueueWeightGradients(const at::Tensor& h,
                                          WeightGradientQueue& products) const {
  products.Add(linear_.WithoutBias(), h, dlinear_);
}

Block::Block(const Model& model, BlockUse use)
    : config_(model.config),
      fuses_attention_(IsFused(
          ChooseAttention(model.compute, config_.hidden_size() / config_.num_attention_heads()))),
      qkv_(model.GetLinear("attention." + std::to_string(use.attention) + ".query", 3)),
      attention_output_(model, "attention." + std::to_string(use.attention)),
      expand_(model.GetLinear("ffn." + std::to_string(use.ffn) + ".input")),
      ffn_output_(model, "ffn." + std::to_string(use.ffn)) {}

void Block::Begin(Pass& pass, const at::Tensor& x, const at::Tensor& kept) {
  attention_input_ = x;
  kept_ = kept;
  of_probabilities_ = pass.NextDropout(config_.attention_probs_dropout_prob());
  of_attention_ = pass.NextDropout(config_.hidden_dropout_prob(), kept);
  of_ffn_ = pass.NextDropout(config_.hidden_dropout_prob(), kept);
}

at::Tensor Block::Forward(Pass& pass, const at::Tensor& x, const at::Tensor& kept) {
  Begin(pass, x, kept);
  return Recompute(pass);
}

void Block::ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output) {
  const auto temporaries = pass.Temporaries();
  Begin(pass, x, /*kept=*/{});
  FeedForward(pass, AttendForward(pass, x), output);
  ReleaseAttention();
}

void Block::ReleaseAttention() {
  attention_ = {};
  kept_context_.reset();
}

at::Tensor Block::Recompute(const Pass& pass) {
  return FeedForward(pass, AttendForward(pass, attention_input_));
}

at::Tensor Block::Backward(const Pass& pass, const at::Tensor& gradient,
                           WeightGradientQueue& products) {
  FeedBackward(pass, gradient, products);
  at::Tensor dx = AttendBackward(pass, gradient, products);
  ReleaseAttention();
  return dx;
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

at::Tensor Block::AttendForward(const Pass& pass, const at::Tensor& x) {
  const TraceRange span("attention");
  attention_ = {.heads = config_.num_attention_heads(),
                .offsets = pass.batch().offsets,
                .device_offsets = pass.offsets(),
                .dropout = of_probabilities_,
                .batch_key = Key(pass.batch().dropout_keys[0], pass.batch().dropout_keys[1]),
                .qkv = pass.New(pass.rows(), 3 * x.size(1)),
                .context = fuses_attention_ ? at::Tensor() : pass.New(pass.rows(), x.size(1))};
  LinearForward(pass.compute(), qkv_, x, attention_.qkv);
  AttentionForward(pass.compute(), attention_);
  kept_context_ = Keep(pass, attention_.context);
  attention_output_.Allocate(pass, kept_context_.size(0));
  return attention_output_.Forward(pass, kept_context_, Keep(pass, x), of_attention_);
}

at::Tensor Block::AttendBackward(const Pass& pass, const at::Tensor& gradient,
                                 WeightGradientQueue& products) {
  const TraceRange span("attention");
  at::Tensor dx = kept_.defined() ? pass.New(pass.rows(), attention_.width()) : gradient;
  const auto temporaries = pass.Temporaries();
  const at::Tensor dcontext = pass.New(gradient.size(0), attention_.width());
  const at::Tensor dqkv =
      fuses_attention_ ? attention_.qkv : pass.New(pass.rows(), 3 * attention_.width());
  attention_output_.Backward(pass, gradient, dcontext, products);
  attention_output_.QueueWeightGradients(kept_context_, products);
  AttentionBackward(pass.compute(), attention_, Spread(pass, dcontext), dqkv, qkv_.bias);
  // A deferred gradient must outlast the temporaries, and the spent query, key and value do.
  const bool copies = products.Defers(qkv_) && !fuses_attention_;
  products.Add(qkv_.WithoutBias(), attention_input_, copies ? attention_.qkv.copy_(dqkv) : dqkv);
  if (kept_.defined()) dx.zero_().index_add_(0, kept_, gradient);
  AddInputGradient(pass.compute(), qkv_, dqkv, dx);
  return dx;
}

at::Tensor Block::FeedForward(const Pass& pass, const at::Tensor& x, const at::Tensor& output) {
  const TraceRange span("feed-forward");
  ffn_input_ = x;
  expanded_ = pass.New(x.size(0), config_.intermediate_size());
  ffn_output_.Allocate(pass, x.size(0), output);
  const auto temporaries = pass.Temporaries();
  const at::Tensor activated = pass.New(x.size(0), config_.intermediate_size());
  LinearForward(pass.compute(), expand_.WithoutBias(), x, expanded_);
  ActivationForward(pass.compute(), config_.hidden_act(), expand_.bias, expanded_, activated);
  return ffn_output_.Forward(pass, activated, x, of_ffn_);
}

void Block::FeedBackward(const Pass& pass, const at::Tensor& gradient,
                         WeightGradientQueue& products) {
  const TraceRange span("feed-forward");
  const auto allocate = [&] { return pass.New(gradient.size(0), config_.intermediate_size()); };
  const at::Tensor lasting = products.Defers(expand_) ? allocate() : at::Tensor();
  const auto temporaries = pass.Temporaries();
  const at::Tensor dexpanded = lasting.defined() ? lasting : allocate();
  ffn_output_.Backward(pass, gradient, dexpanded, products);
  ActivationBackward(pass.compute(), config_.hidden_act(), expand_.bias, expanded_, dexpanded);
  ffn_output_.QueueWeightGradients(expanded_,
                                   products);  // Which now holds the activation's output.
  products.Add(expand_.WithoutBias(), ffn_input_, dexpanded);
  AddInputGradient(pass.compute(), expand_, dexpanded, gradient);
}

}  // namespace drover
