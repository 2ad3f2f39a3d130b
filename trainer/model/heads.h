// The heads. Each takes the last hidden states of the rows that it predicts at. In training it also
// sets their gradient, and adds to its own weights' gradients. Its model must outlive it.
#pragma once

#include <functional>
#include <optional>

#include "common/ranges.h"
#include "trainer/kernels/loss.h"
#include "trainer/model/model.h"
#include "trainer/model/pass.h"

namespace drover {

// Is given the logits of some rows, as CrossEntropy takes them. In training, it sets the third
// argument to their gradient.
using LogitLoss = std::function<void(Range, const at::Tensor&, const at::Tensor&)>;

inline at::Tensor Part(const at::Tensor& all, Range rows) {
  return all.narrow(0, rows.begin, rows.size());
}

// Cross-entropy with `labels`, written to `scores`. The gradient is of `scale` times its sum.
LogitLoss CrossEntropyWith(const Pass& pass, const at::Tensor& labels, const Scores& scores,
                           double scale);

Scores NewScores(const Pass& pass, int64_t rows);

// Predicts tokens.
class MlmHead {
 public:
  explicit MlmHead(const Model& model);

  // Hands the logits to `loss` a few rows at a time: those of a whole batch never exist at once.
  void Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
             const at::Tensor& dstates) const;

  // The two halves of the forward pass alone: to [rows, embedding], then to [rows, vocabulary].
  at::Tensor Features(const Pass& pass, const at::Tensor& states) const;
  at::Tensor Logits(const Pass& pass, const at::Tensor& features) const;

 private:
  struct Activations {
    at::Tensor transformed, activated, features;
    NormState norm_state;
  };

  Activations Transform(const Pass& pass, const at::Tensor& states) const;

  Linear transform_;
  Activation activation_;
  Norm norm_;
  int64_t vocabulary_;
  Linear output_;  // Its weight is the word embeddings. On a GPU, it has padded outputs.
};

// Classifies each example from its [CLS].
class PairHead {
 public:
  explicit PairHead(const Model& model);

  void Apply(const Pass& pass, const at::Tensor& states, const LogitLoss& loss,
             const at::Tensor& dstates) const;

 private:
  Linear pooler_;
  Linear output_;
};

// Gives a task's outputs: from each sequence's [CLS], or for spans from every token.
class TaskHead {
 public:
  explicit TaskHead(const Model& model);

  // Returns fp32 [rows, outputs]. `rows` are those of `states`, as Encoder::Forward took them.
  at::Tensor Forward(Pass& pass, const at::Tensor& states, const at::Tensor& rows);

  // For the latest Forward. Returns the gradient of its `states`.
  at::Tensor Backward(const Pass& pass, const at::Tensor& doutputs) const;

 private:
  std::optional<Linear> pooler_;
  bool rectified_;  // Or else the pooler ends in tanh.
  double dropout_probability_;
  Linear output_;

  at::Tensor states_, pooled_, features_;
  Dropout dropout_;
};

}  // namespace drover
