#pragma once

#include <optional>
#include <vector>

#include "trainer/kernels/lookup.h"
#include "trainer/model/model.h"
#include "trainer/model/pass.h"

namespace drover {

// Dropout(LayerNorm(word + position + type)), which ALBERT then projects to the hidden width.
class Embeddings {
 public:
  explicit Embeddings(const Model& model);

  // Returns [rows, hidden].
  at::Tensor Forward(Pass& pass);

  // For the latest Forward. Adds to the weights' gradients, given that of the output.
  void Backward(const Pass& pass, const at::Tensor& gradient) const;

 private:
  std::vector<Parameter> tables_;  // Word, position, and type if the model has one.
  Norm norm_;
  std::optional<Linear> projection_;
  double dropout_probability_;

  std::vector<Lookup> lookups_;  // By table.
  NormState norm_state_;
  at::Tensor normed_;
  Dropout dropout_;
};

}  // namespace drover
