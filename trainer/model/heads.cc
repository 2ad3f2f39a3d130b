#include "trainer/model/heads.h"

#include <ATen/ops/index_select.h>
#include <ATen/ops/tanh_backward.h>

#include "trainer/kernels/activation.h"

namespace drover {
namespace {

// Logits for a whole batch never exist at once.
constexpr int64_t kLogitRows = 512;

at::Tensor Gather(const Pass& pass, const at::Tensor& hidden, const at::Tensor& rows) {
  at::Tensor gathered = pass.New(rows.size(0), hidden.size(1));
  return at::index_select_out(gathered, hidden, 0, rows);
}

// The backward pass of Gather followed by `linear`.
void ScatterBack(const Pass& pass, const Linear& linear, const at::Tensor& rows,
                 const at::Tensor& gathered, const at::Tensor& dy, const at::Tensor& dhidden) {
  AddWeightGradients(pass.compute(), linear, gathered, dy);
  const at::Tensor dgathered = pass.New(gathered.size(0), gathered.size(1));
  SetInputGradient(pass.compute(), linear, dy, dgathered);
  dhidden.index_add_(0, rows, dgathered);
}

// Cross-entropy of output(features). In training, also its backward pass into `dfeatures`.
Scores Classify(const Pass& pass, const Linear& output, const at::Tensor& features,
                const at::Tensor& labels, double scale, const at::Tensor& dfeatures) {
  const int64_t count = features.size(0);
  const int64_t classes = output.bias.weight.size(0);
  Scores scores{.loss = pass.NewFloats({count}), .correct = pass.NewFloats({count})};
  for (int64_t first = 0; first < count; first += kLogitRows) {
    const int64_t rows = std::min(kLogitRows, count - first);
    const auto part = [&](const at::Tensor& all) { return all.narrow(0, first, rows); };
    const auto temporaries = pass.Temporaries();
    const at::Tensor logits = pass.NewFloats({rows, classes});
    const at::Tensor dlogits = pass.training() ? pass.New(rows, classes) : at::Tensor();
    LinearForward(pass.compute(), output, part(features), logits);
    CrossEntropy(pass.compute(), logits, part(labels), {part(scores.loss), part(scores.correct)},
                 scale, dlogits);
    if (!pass.training()) continue;
    AddWeightGradients(pass.compute(), output, part(features), dlogits);
    SetInputGradient(pass.compute(), output, dlogits, part(dfeatures));
  }
  return scores;
}

}  // namespace

MlmHead::MlmHead(const Model& model)
    : transform_(model.GetLinear("mlm.transform")),
      activation_(model.config.hidden_act()),
      norm_(model.GetNorm("mlm.norm")),
      output_{.weight = model.parameters.Get("embeddings.word.weight"),
              .bias = model.parameters.Get("mlm.output.bias")} {}

MlmHead::Activations MlmHead::Transform(const Pass& pass, const at::Tensor& hidden) const {
  Activations a{.rows = pass.Upload(pass.batch().target_rows)};
  a.input = Gather(pass, hidden, a.rows);
  for (at::Tensor* tensor : {&a.transformed, &a.activated, &a.features}) {
    *tensor = pass.New(a.rows.size(0), transform_.bias.weight.size(0));
  }
  LinearForward(pass.compute(), transform_, a.input, a.transformed);
  ActivationForward(pass.compute(), activation_, a.transformed, a.activated);
  AddNormForward(pass.compute(), norm_, a.activated, /*residual=*/{}, a.features);
  return a;
}

Scores MlmHead::Score(const Pass& pass, const at::Tensor& hidden,
                      const LossGradient& gradient) const {
  const Activations a = Transform(pass, hidden);
  const at::Tensor d = pass.New(a.features.size(0), a.features.size(1));
  Scores scores =
      Classify(pass, output_, a.features, pass.Upload(pass.batch().target_ids), gradient.scale, d);
  if (pass.training()) {
    NormBackward(pass.compute(), norm_, a.activated, d);
    ActivationBackward(pass.compute(), activation_, a.transformed, d);
    ScatterBack(pass, transform_, a.rows, a.input, d, gradient.dhidden);
  }
  return scores;
}

at::Tensor MlmHead::Logits(const Pass& pass, const at::Tensor& hidden) const {
  const at::Tensor features = Transform(pass, hidden).features;
  at::Tensor logits = pass.NewFloats({features.size(0), output_.bias.weight.size(0)});
  LinearForward(pass.compute(), output_, features, logits);
  return logits;
}

PairHead::PairHead(const Model& model)
    : pooler_(model.GetLinear("pair.pooler")), output_(model.GetLinear("pair.output")) {}

Scores PairHead::Score(const Pass& pass, const at::Tensor& hidden,
                       const LossGradient& gradient) const {
  const at::Tensor labels = pass.Upload(pass.batch().pair_labels);
  const at::Tensor rows = pass.offsets().narrow(0, 0, labels.size(0));
  const at::Tensor input = Gather(pass, hidden, rows);
  const at::Tensor pooled = pass.New(input.size(0), input.size(1));
  const at::Tensor d = pass.New(input.size(0), input.size(1));
  LinearForward(pass.compute(), pooler_, input, pooled);
  Scores scores = Classify(pass, output_, pooled.tanh_(), labels, gradient.scale, d);
  if (pass.training()) {
    ScatterBack(pass, pooler_, rows, input, at::tanh_backward(d, pooled), gradient.dhidden);
  }
  return scores;
}

}  // namespace drover
