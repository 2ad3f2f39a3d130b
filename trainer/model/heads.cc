#include "trainer/model/heads.h"

#include <ATen/ops/tanh_backward.h>

#include "artifacts/cost_model.h"
#include "trainer/kernels/activation.h"
#include "trainer/kernels/span.h"

namespace drover {
namespace {

at::Tensor Project(const Pass& pass, const Linear& output, const at::Tensor& features) {
  const int64_t classes = output.bias.weight.size(0);
  at::Tensor logits = pass.NewFloats({features.size(0), PaddedWidth(pass.compute(), classes)})
                          .narrow(1, 0, classes);
  LinearForward(pass.compute(), output, features, logits);
  return logits;
}

void LinearBackward(const Pass& pass, const Linear& linear, const at::Tensor& x,
                    const at::Tensor& dy, const at::Tensor& dx) {
  AddWeightGradients(pass.compute(), linear, x, dy);
  SetInputGradient(pass.compute(), linear, dy, dx);
}

// `loss` of output(features). In training, also its backward pass into `dfeatures`.
void Classify(const Pass& pass, const Linear& output, const at::Tensor& features,
              const LogitLoss& loss, const at::Tensor& dfeatures) {
  const int64_t at_once = LogitRows(pass.compute().device.is_cuda());
  for (int64_t first = 0; first < features.size(0); first += at_once) {
    const Range rows{.begin = first, .end = std::min(first + at_once, features.size(0))};
    const auto temporaries = pass.Temporaries();
    const at::Tensor logits = Project(pass, output, Part(features, rows));
    const at::Tensor dlogits =
        pass.training() ? pass.New(rows.size(), logits.stride(0)).narrow(1, 0, logits.size(1))
                        : at::Tensor();
    loss(rows, logits, dlogits);
    if (pass.training()) {
      LinearBackward(pass, output, Part(features, rows), dlogits, Part(dfeatures, rows));
    }
  }
}

}  // namespace

LogitLoss CrossEntropyWith(const Pass& pass, const at::Tensor& labels, const Scores& scores,
                           double scale) {
  return [=, &pass](Range rows, const at::Tensor& logits, const at::Tensor& dlogits) {
    CrossEntropy(pass.compute(), logits, Part(labels, rows),
                 {Part(scores.loss, rows), Part(scores.correct, rows)}, scale, dlogits);
  };
}

Scores NewScores(const Pass& pass, int64_t rows) {
  return {.loss = pass.NewFloats({rows}), .correct = pass.NewFloats({rows})};
}

MlmHead::MlmHead(const Model& model)
    : transform_(model.GetLinear("mlm.transform")),
      activation_(model.config.hidden_act()),
      norm_(model.GetNorm("mlm.norm")),
      output_{.weight = model.parameters.Get("embeddings.word.weight"),
              .bias = model.parameters.Get("mlm.output.bias")} {}

MlmHead::Activations MlmHead::Transform(const Pass& pass, const at::Tensor& states) const {
  Activations a;
  for (at::Tensor* tensor : {&a.transformed, &a.activated, &a.features}) {
    *tensor = pass.New(states.size(0), transform_.bias.weight.size(0));
  }
  LinearForward(pass.compute(), transform_.WithoutBias(), states, a.transformed);
  ActivationForward(pass.compute(), activation_, transform_.bias, a.transformed, a.activated);
  AddNormForward(pass.compute(), norm_, a.activated, /*residual=*/{}, a.features);
  return a;
}

void MlmHead::Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
                    const at::Tensor& dstates) const {
  const Span span("masked-LM head");
  const auto temporaries = pass.Temporaries();
  const Activations a = Transform(pass, states);
  const at::Tensor d = pass.New(a.features.size(0), a.features.size(1));
  Classify(pass, output_, a.features, loss, d);
  if (!pass.training()) return;
  NormBackward(pass.compute(), norm_, a.activated, d);
  ActivationBackward(pass.compute(), activation_, transform_.bias, a.transformed, d);
  LinearBackward(pass, transform_.WithoutBias(), states, d, dstates);
}

at::Tensor MlmHead::Features(const Pass& pass, const at::Tensor& states) const {
  return Transform(pass, states).features;
}

at::Tensor MlmHead::Logits(const Pass& pass, const at::Tensor& features) const {
  return Project(pass, output_, features);
}

PairHead::PairHead(const Model& model)
    : pooler_(model.GetLinear("pair.pooler")), output_(model.GetLinear("pair.output")) {}

void PairHead::Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
                     const at::Tensor& dstates) const {
  const auto temporaries = pass.Temporaries();
  const at::Tensor pooled = pass.New(states.size(0), states.size(1));
  const at::Tensor d = pass.New(states.size(0), states.size(1));
  LinearForward(pass.compute(), pooler_, states, pooled);
  Classify(pass, output_, pooled.tanh_(), loss, d);
  if (pass.training()) LinearBackward(pass, pooler_, states, at::tanh_backward(d, pooled), dstates);
}

TaskHead::TaskHead(const Model& model)
    : rectified_(model.config.family() == FAMILY_DISTILBERT),
      dropout_probability_(model.config.classifier_dropout_prob()),
      output_(model.GetLinear("task.output")) {
  if (model.config.head() != HEAD_SPAN) pooler_ = model.GetLinear("pair.pooler");
}

at::Tensor TaskHead::Forward(Pass& pass, const at::Tensor& states, const at::Tensor& rows) {
  pooled_ = states_ = states;
  if (pooler_) {
    pooled_ = pass.New(states.size(0), states.size(1));
    LinearForward(pass.compute(), *pooler_, states, pooled_);
    pooled_ = rectified_ ? pooled_.relu_() : pooled_.tanh_();
  }
  features_ = pass.New(states.size(0), states.size(1)).copy_(pooled_);
  dropout_ = pass.NextDropout(dropout_probability_, rows);
  ApplyDropout(pass.compute(), dropout_, features_);
  return Project(pass, output_, features_);
}

at::Tensor TaskHead::Backward(const Pass& pass, const at::Tensor& doutputs) const {
  const int64_t outputs = doutputs.size(1);
  const at::Tensor dy = pass.New(doutputs.size(0), PaddedWidth(pass.compute(), outputs))
                            .narrow(1, 0, outputs)
                            .copy_(doutputs);
  at::Tensor d = pass.New(states_.size(0), states_.size(1));
  LinearBackward(pass, output_, features_, dy, d);
  ApplyDropout(pass.compute(), dropout_, d);
  if (pooler_) {
    LinearBackward(pass, *pooler_, states_,
                   rectified_ ? d.mul(pooled_.gt(0)) : at::tanh_backward(d, pooled_), d);
  }
  return d;
}

}  // namespace drover
