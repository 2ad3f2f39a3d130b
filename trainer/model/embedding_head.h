// The head that turns each sequence into one vector, as sentence-transformers' modules do.
#pragma once

#include <optional>

#include "trainer/model/encoder.h"

namespace drover {

// Returns the fp32 rows of `x` scaled to length 1.
at::Tensor UnitRows(const at::Tensor& x);

// Backward pass of UnitRows(x): from the gradient of its result to that of `x`.
at::Tensor UnitRowsBackward(const at::Tensor& x, const at::Tensor& grad);

// An encoder, a pooling and, if the model has them, a linear layer, a tanh and a normalisation. It
// holds the activations of its latest forward pass.
class Embedder {
 public:
  // `model` must outlive this object.
  explicit Embedder(const Model& model);

  // Returns the embedding of each of the batch's sequences, fp32 [sequences, outputs]. The result
  // outlives the pass.
  at::Tensor Forward(Pass& pass);

  // Backward pass of the latest Forward, from `grad` [sequences, outputs] to the weights'
  // gradients.
  void Backward(const Pass& pass, at::Tensor grad);

 private:
  at::Tensor Pool(Pass& pass);
  at::Tensor PoolBackward(const Pass& pass, const at::Tensor& grad) const;

  const EmbeddingConfig config_;
  Encoder encoder_;
  std::optional<Linear> projection_;

  std::vector<int32_t> first_rows_;
  // The latest forward pass's input and output of the pooling, and the input of the normalisation.
  at::Tensor states_, pooled_, projected_;
};

}  // namespace drover
