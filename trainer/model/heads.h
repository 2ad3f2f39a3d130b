// The pretraining heads. Each reads a few rows of the last hidden states.
#pragma once

#include "trainer/kernels/loss.h"
#include "trainer/model/model.h"
#include "trainer/model/pass.h"

namespace drover {

// In training, a head adds the gradient of `scale` times its summed loss to its own weights'
// gradients and to `dhidden`. Otherwise it ignores both.
struct LossGradient {
  double scale = 0;
  at::Tensor dhidden;
};

// Predicts the batch's targets, and computes nothing at other positions.
class MlmHead {
 public:
  explicit MlmHead(const Model& model);

  // By target. The batch must have one.
  Scores Score(const Pass& pass, const at::Tensor& hidden, const LossGradient& gradient) const;

  // [targets, vocabulary], in fp32.
  at::Tensor Logits(const Pass& pass, const at::Tensor& hidden) const;

 private:
  struct Activations {
    at::Tensor rows, input, transformed, activated, features;
  };

  Activations Transform(const Pass& pass, const at::Tensor& hidden) const;

  Linear transform_;
  Activation activation_;
  Norm norm_;
  Linear output_;  // Its weight is the word embeddings.
};

// Classifies each example from its [CLS].
class PairHead {
 public:
  explicit PairHead(const Model& model);

  // By example.
  Scores Score(const Pass& pass, const at::Tensor& hidden, const LossGradient& gradient) const;

 private:
  Linear pooler_;
  Linear output_;
};

}  // namespace drover
