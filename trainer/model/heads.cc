#include "trainer/model/heads.h"

#include <ATen/ops/segment_reduce.h>
#include <ATen/ops/tanh_backward.h>

#include <utility>

#include "artifacts/cost_model.h"
#include "artifacts/families/family.h"
#include "device/trace_range.h"
#include "trainer/kernels/activation.h"

namespace drover {
namespace {

// Training on a GPU keeps logits in the activations' precision, as PyTorch's autocast does, and
// overwrites them with their gradient. Evaluation always computes its logits in fp32.
bool OverwritesLogits(const Pass& pass) { return pass.training() && pass.compute().fast_gpu(); }

// Applies the linear layer `output` to `features` [rows, in]. Returns [rows, out], as a view whose
// row stride is PaddedWidth(out).
at::Tensor Project(const Pass& pass, const Linear& output, const at::Tensor& features,
                   bool in_fp32) {
  const int64_t rows = features.size(0);
  const int64_t outputs = output.bias.weight.size(0);
  const int64_t stride = PaddedWidth(pass.compute(), outputs);
  at::Tensor logits =
      (in_fp32 ? pass.NewFloats({rows, stride}) : pass.New(rows, stride)).narrow(1, 0, outputs);
  LinearForward(pass.compute(), output, features, logits);
  return logits;
}

// Backward pass of y = linear(x). Adds to the layer's gradients, and overwrites `dx` with dL/dx.
void LinearBackward(const Pass& pass, const Linear& linear, const at::Tensor& x,
                    const at::Tensor& dy, const at::Tensor& dx) {
  AddWeightGradients(pass.compute(), linear, x, dy);
  SetInputGradient(pass.compute(), linear, dy, dx);
}

// Computes the logits output(features) a chunk of rows at a time, and calls `loss` on the first
// `classes` columns of each chunk. In training, also runs the layer's backward pass, which
// overwrites `grad_features`. Both `features` and `grad_features` are [rows, in].
void Classify(const Pass& pass, const Linear& output, int64_t classes, const at::Tensor& features,
              const LogitLoss& loss, const at::Tensor& grad_features) {
  const int64_t chunk_rows =
      LogitRows(pass.compute().fast_gpu() || pass.compute().device.is_cuda(), classes);
  for (int64_t first = 0; first < features.size(0); first += chunk_rows) {
    const Range rows{.begin = first, .end = std::min(first + chunk_rows, features.size(0))};
    const auto temporaries = pass.Temporaries();
    const at::Tensor logits = Project(pass, output, Part(features, rows), !OverwritesLogits(pass));
    if (!pass.training()) {
      loss(rows, logits.narrow(1, 0, classes), {});
      continue;
    }
    const at::Tensor grad_logits = OverwritesLogits(pass) ? logits : pass.New(rows.size(), classes);
    loss(rows, logits.narrow(1, 0, classes), grad_logits.narrow(1, 0, classes));
    LinearBackward(pass, output, Part(features, rows), grad_logits, Part(grad_features, rows));
  }
}

// Returns the mean of `states`, [tokens, hidden], over each sequence, with zeros up to `rows` rows.
at::Tensor MeanOfSequences(const Pass& pass, const at::Tensor& states, int64_t rows) {
  const int64_t sequences = std::ssize(pass.batch().labels);
  const at::Tensor means = at::segment_reduce(states.to(at::kFloat), "mean", /*lengths=*/{},
                                              /*indices=*/{}, pass.offsets(), /*axis=*/0,
                                              /*unsafe=*/true);
  at::Tensor padded = pass.New(rows, states.size(1)).zero_();
  padded.narrow(0, 0, sequences).copy_(means.narrow(0, 0, sequences));
  return padded;
}

// The backward pass of MeanOfSequences, from [rows, hidden] to [tokens, hidden].
at::Tensor MeanOfSequencesBackward(const Pass& pass, const at::Tensor& grad_means) {
  const int64_t sequences = std::ssize(pass.batch().labels);
  const int64_t tokens = pass.batch().real_rows();
  const at::Tensor lengths = pass.offsets().narrow(0, 0, sequences + 1).diff();
  const at::Tensor shares =
      grad_means.narrow(0, 0, sequences).to(at::kFloat).div(lengths.unsqueeze(1));
  at::Tensor grad = pass.New(pass.rows(), grad_means.size(1)).zero_();
  grad.narrow(0, 0, tokens).copy_(shares.repeat_interleave(lengths, /*dim=*/0, tokens));
  return grad;
}

}  // namespace

LogitLoss CrossEntropyWith(const Pass& pass, const at::Tensor& labels, const Scores& scores,
                           double scale) {
  return [=, &pass](Range rows, const at::Tensor& logits, const at::Tensor& grad_logits) {
    CrossEntropy(pass.compute(), logits, Part(labels, rows),
                 {Part(scores.loss, rows), Part(scores.correct, rows)}, scale, grad_logits);
  };
}

Scores NewScores(const Pass& pass, int64_t rows) {
  return {.loss = pass.NewFloats({rows}), .correct = pass.NewFloats({rows})};
}

HeadTransform::HeadTransform(const Model& model)
    : linear_(model.GetLinear("mlm.transform")),
      activation_(FamilyOf(model.config).head_activation.value_or(model.config.hidden_act())),
      norm_(model.GetNorm("mlm.norm")) {}

HeadTransform::Activations HeadTransform::Forward(const Pass& pass,
                                                  const at::Tensor& states) const {
  Activations a;
  for (at::Tensor* tensor : {&a.transformed, &a.activated, &a.features}) {
    *tensor = pass.New(states.size(0), linear_.bias.weight.size(0));
  }
  LinearForward(pass.compute(), linear_.WithoutBias(), states, a.transformed);
  ActivationForward(pass.compute(), activation_, linear_.bias, a.transformed, a.activated);
  a.norm_state = AddNormForward(pass.compute(), norm_, a.activated, /*residual=*/{}, a.features);
  return a;
}

void HeadTransform::Backward(const Pass& pass, const at::Tensor& states, const Activations& saved,
                             const at::Tensor& grad_features, const at::Tensor& grad_states) const {
  NormBackward(pass.compute(), norm_, saved.norm_state, grad_features);
  ActivationBackward(pass.compute(), activation_, linear_.bias, saved.transformed, grad_features);
  LinearBackward(pass, linear_.WithoutBias(), states, grad_features, grad_states);
}

MlmHead::MlmHead(const Model& model)
    : transform_(model),
      vocabulary_(model.config.vocab_size()),
      output_(PadOutputs(model.compute, {.weight = model.parameters.Get("embeddings.word.weight"),
                                         .bias = model.parameters.Get("mlm.output.bias")})) {}

void MlmHead::Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
                    const at::Tensor& grad_states) const {
  const TraceRange trace("masked-LM head");
  const auto temporaries = pass.Temporaries();
  const HeadTransform::Activations a = transform_.Forward(pass, states);
  const at::Tensor d = pass.New(a.features.size(0), a.features.size(1));
  Classify(pass, output_, vocabulary_, a.features, loss, d);
  if (pass.training()) transform_.Backward(pass, states, a, d, grad_states);
}

at::Tensor MlmHead::Features(const Pass& pass, const at::Tensor& states) const {
  return transform_.Forward(pass, states).features;
}

at::Tensor MlmHead::Logits(const Pass& pass, const at::Tensor& features) const {
  return Project(pass, output_, features, !OverwritesLogits(pass)).narrow(1, 0, vocabulary_);
}

PairHead::PairHead(const Model& model)
    : pooler_(model.GetLinear("pair.pooler")), output_(model.GetLinear("pair.output")) {}

void PairHead::Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
                     const at::Tensor& grad_states) const {
  const auto temporaries = pass.Temporaries();
  const at::Tensor pooled = pass.New(states.size(0), states.size(1));
  const at::Tensor d = pass.New(states.size(0), states.size(1));
  LinearForward(pass.compute(), pooler_, states, pooled);
  Classify(pass, output_, output_.bias.weight.size(0), pooled.tanh_(), loss, d);
  if (pass.training())
    LinearBackward(pass, pooler_, states, at::tanh_backward(d, pooled), grad_states);
}

TaskHead::TaskHead(const Model& model)
    : pools_by_mean_(PoolsAllTokens(model.config)),
      pooler_uses_relu_(FamilyOf(model.config).pooler_activation == PoolerActivation::kRelu),
      drops_pooler_input_(ClassifierOf(model.config).drops_pooler_input),
      dropout_probability_(model.config.classifier_dropout_prob()),
      output_(model.GetLinear("task.output")) {
  if (HasTaskPooler(model.config)) pooler_ = model.GetLinear("pair.pooler");
  if (FamilyOf(model.config).task_heads_keep_transform) transform_.emplace(model);
}

at::Tensor TaskHead::Forward(Pass& pass, const at::Tensor& states, const at::Tensor& rows) {
  inputs_ = pools_by_mean_ ? MeanOfSequences(pass, states, rows.size(0)) : states;
  if (drops_pooler_input_) {
    inputs_ = pass.NewLike(inputs_, inputs_.size(0)).copy_(inputs_);
    input_dropout_ = pass.NextDropout(dropout_probability_, rows);
    ApplyDropout(pass.compute(), input_dropout_, inputs_);
  }
  pooled_ = inputs_;
  if (pooler_) {
    pooled_ = pass.NewLike(inputs_, inputs_.size(0));
    LinearForward(pass.compute(), *pooler_, inputs_, pooled_);
    pooled_ = pooler_uses_relu_ ? pooled_.relu_() : pooled_.tanh_();
  } else if (transform_) {
    transformed_ = transform_->Forward(pass, inputs_);
    pooled_ = transformed_.features;
  }
  features_ = pass.NewLike(pooled_, pooled_.size(0)).copy_(pooled_);
  dropout_ = pass.NextDropout(dropout_probability_, rows);
  ApplyDropout(pass.compute(), dropout_, features_);
  return Project(pass, output_, features_, /*in_fp32=*/true);
}

at::Tensor TaskHead::Backward(const Pass& pass, const at::Tensor& grad_outputs) const {
  const int64_t outputs = grad_outputs.size(1);
  const at::Tensor dy = pass.New(grad_outputs.size(0), PaddedWidth(pass.compute(), outputs))
                            .narrow(1, 0, outputs)
                            .copy_(grad_outputs);
  at::Tensor d = pass.NewLike(inputs_, inputs_.size(0));
  LinearBackward(pass, output_, features_, dy, d);
  ApplyDropout(pass.compute(), dropout_, d);
  if (pooler_) {
    LinearBackward(pass, *pooler_, inputs_,
                   pooler_uses_relu_ ? d.mul(pooled_.gt(0)) : at::tanh_backward(d, pooled_), d);
  } else if (transform_) {
    const at::Tensor grad_features = std::exchange(d, pass.NewLike(d, d.size(0)));
    transform_->Backward(pass, inputs_, transformed_, grad_features, d);
  }
  ApplyDropout(pass.compute(), input_dropout_, d);
  return pools_by_mean_ ? MeanOfSequencesBackward(pass, d) : d;
}

}  // namespace drover
