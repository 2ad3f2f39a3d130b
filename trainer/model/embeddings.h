// The encoder's input layer, which turns token ids into hidden states.
#pragma once

#include <optional>
#include <vector>

#include "trainer/kernels/lookup.h"
#include "trainer/model/model.h"
#include "trainer/model/pass.h"

namespace drover {

// Computes Dropout(LayerNorm(word + position + type)). In a family with factorized embeddings, such
// as ALBERT, a linear layer then projects the result to the hidden width.
class Embeddings {
 public:
  explicit Embeddings(const Model& model);

  // Embeds the pass's batch, and returns [tokens, hidden].
  at::Tensor Forward(Pass& pass);

  // Backward pass of the latest Forward, which adds to the weights' gradients. `gradient` is the
  // output's, [tokens, hidden], and is not changed.
  void Backward(const Pass& pass, const at::Tensor& gradient) const;

 private:
  std::vector<Parameter> tables_;  // The word, position and (if any) token type tables.
  Norm norm_;
  std::optional<Linear> projection_;
  double dropout_probability_;

  // The state of the latest forward pass.
  std::vector<Lookup> lookups_;  // One for each of tables_.
  NormState norm_state_;
  at::Tensor normed_;  // [tokens, embedding], after LayerNorm and dropout.
  Dropout dropout_;
};

}  // namespace drover
