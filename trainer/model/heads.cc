#include "trainer/model/heads.h"

#include <ATen/ops/tanh_backward.h>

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
      LogitRows(pass.compute().fast_gpu() || pass.compute().device.is_cuda());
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

MlmHead::MlmHead(const Model& model)
    : transform_(model.GetLinear("mlm.transform")),
      activation_(model.config.hidden_act()),
      norm_(model.GetNorm("mlm.norm")),
      vocabulary_(model.config.vocab_size()),
      output_(PadOutputs(model.compute, {.weight = model.parameters.Get("embeddings.word.weight"),
                                         .bias = model.parameters.Get("mlm.output.bias")})) {}

MlmHead::Activations MlmHead::Transform(const Pass& pass, const at::Tensor& states) const {
  Activations a;
  for (at::Tensor* tensor : {&a.transformed, &a.activated, &a.features}) {
    *tensor = pass.New(states.size(0), transform_.bias.weight.size(0));
  }
  LinearForward(pass.compute(), transform_.WithoutBias(), states, a.transformed);
  ActivationForward(pass.compute(), activation_, transform_.bias, a.transformed, a.activated);
  a.norm_state = AddNormForward(pass.compute(), norm_, a.activated, /*residual=*/{}, a.features);
  return a;
}

void MlmHead::Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
                    const at::Tensor& grad_states) const {
  const TraceRange trace("masked-LM head");
  const auto temporaries = pass.Temporaries();
  const Activations a = Transform(pass, states);
  const at::Tensor d = pass.New(a.features.size(0), a.features.size(1));
  Classify(pass, output_, vocabulary_, a.features, loss, d);
  if (!pass.training()) return;
  NormBackward(pass.compute(), norm_, a.norm_state, d);
  ActivationBackward(pass.compute(), activation_, transform_.bias, a.transformed, d);
  LinearBackward(pass, transform_.WithoutBias(), states, d, grad_states);
}

at::Tensor MlmHead::Features(const Pass& pass, const at::Tensor& states) const {
  return Transform(pass, states).features;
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
    : pooler_uses_relu_(FamilyOf(model.config).pooler_activation == PoolerActivation::kRelu),
      dropout_probability_(model.config.classifier_dropout_prob()),
      output_(model.GetLinear("task.output")) {
  if (SpecOf(model.config.head()).pooling == Pooling::kFirstToken) {
    pooler_ = model.GetLinear("pair.pooler");
  }
}

at::Tensor TaskHead::Forward(Pass& pass, const at::Tensor& states, const at::Tensor& rows) {
  pooled_ = states_ = states;
  if (pooler_) {
    pooled_ = pass.New(states.size(0), states.size(1));
    LinearForward(pass.compute(), *pooler_, states, pooled_);
    pooled_ = pooler_uses_relu_ ? pooled_.relu_() : pooled_.tanh_();
  }
  features_ = pass.New(states.size(0), states.size(1)).copy_(pooled_);
  dropout_ = pass.NextDropout(dropout_probability_, rows);
  ApplyDropout(pass.compute(), dropout_, features_);
  return Project(pass, output_, features_, /*in_fp32=*/true);
}

at::Tensor TaskHead::Backward(const Pass& pass, const at::Tensor& grad_outputs) const {
  const int64_t outputs = grad_outputs.size(1);
  const at::Tensor dy = pass.New(grad_outputs.size(0), PaddedWidth(pass.compute(), outputs))
                            .narrow(1, 0, outputs)
                            .copy_(grad_outputs);
  at::Tensor d = pass.New(states_.size(0), states_.size(1));
  LinearBackward(pass, output_, features_, dy, d);
  ApplyDropout(pass.compute(), dropout_, d);
  if (pooler_) {
    LinearBackward(pass, *pooler_, states_,
                   pooler_uses_relu_ ? d.mul(pooled_.gt(0)) : at::tanh_backward(d, pooled_), d);
  }
  return d;
}

}  // namespace drover
