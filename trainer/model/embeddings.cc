#include "trainer/model/embeddings.h"

#include <ATen/ops/index_select.h>

namespace drover {

Embeddings::Embeddings(const Model& model)
    : tables_{model.parameters.Get("embeddings.word.weight"),
              model.parameters.Get("embeddings.position.weight")},
      norm_(model.GetNorm("embeddings.norm")),
      dropout_probability_(model.config.hidden_dropout_prob()) {
  if (model.config.type_vocab_size() > 0) {
    tables_.push_back(model.parameters.Get("embeddings.type.weight"));
  }
  if (model.config.family() == FAMILY_ALBERT) {
    projection_ = model.GetLinear("embeddings.projection");
  }
}

at::Tensor Embeddings::Forward(Pass& pass) {
  const Batch& batch = pass.batch();
  const int64_t width = tables_[0].weight.size(1);
  indices_ = {pass.Upload(batch.ids), pass.Upload(batch.positions), pass.Upload(batch.types)};
  sum_ = pass.NewFloats({pass.rows(), width});
  at::index_select_out(sum_, tables_[0].weight, 0, indices_[0]);
  for (size_t i = 1; i < tables_.size(); ++i) {
    const auto temporaries = pass.Temporaries();
    at::Tensor rows = pass.NewFloats(sum_.sizes());
    sum_.add_(at::index_select_out(rows, tables_[i].weight, 0, indices_[i]));
  }

  normed_ = pass.New(pass.rows(), width);
  AddNormForward(pass.compute(), norm_, sum_, /*residual=*/{}, normed_);
  dropout_ = pass.NextDropout(dropout_probability_);
  ApplyDropout(pass.compute(), dropout_, normed_);
  if (!projection_) return normed_;

  at::Tensor projected = pass.New(pass.rows(), projection_->bias.weight.size(0));
  LinearForward(pass.compute(), *projection_, normed_, projected);
  return projected;
}

void Embeddings::Backward(const Pass& pass, const at::Tensor& gradient) const {
  const auto temporaries = pass.Temporaries();
  const at::Tensor dsum = pass.NewFloats(sum_.sizes());
  if (projection_) {
    AddWeightGradients(pass.compute(), *projection_, normed_, gradient);
    SetInputGradient(pass.compute(), *projection_, gradient, dsum);
  } else {
    dsum.copy_(gradient);
  }
  ApplyDropout(pass.compute(), dropout_, dsum);
  NormBackward(pass.compute(), norm_, sum_, dsum);
  for (size_t i = 0; i < tables_.size(); ++i) tables_[i].gradient.index_add_(0, indices_[i], dsum);
}

}  // namespace drover
