#pragma once

#include <string>

#include "trainer/kernels/attention.h"
#include "trainer/model/model.h"
#include "trainer/model/pass.h"
#include "trainer/model/weight_gradient_queue.h"

namespace drover {

// How each half of a block ends: y = LayerNorm(x + Dropout(Linear(h))).
class ResidualOutput {
 public:
  ResidualOutput(const Model& model, const std::string& prefix);

  // Reserves the tensors that must outlast the temporaries of Forward's caller. If `y` is defined,
  // the result goes there.
  void Allocate(const Pass& pass, int64_t rows, const at::Tensor& y = {});

  at::Tensor Forward(const Pass& pass, const at::Tensor& h, const at::Tensor& x,
                     const Dropout& dropout);

  // Turns `gradient` from y's into x's, sets `dh`, and adds to the gradients of the norm and the
  // bias. Then call QueueWeightGradients, for the weight's.
  void Backward(const Pass& pass, const at::Tensor& gradient, const at::Tensor& dh,
                const WeightGradientQueue& products);

  // Apart from Backward, because `h` may have to be computed again in between.
  void QueueWeightGradients(const at::Tensor& h, WeightGradientQueue& products) const;

 private:
  Linear linear_;
  Norm norm_;

  Dropout dropout_;
  at::Tensor sum_;
  at::Tensor y_;
  NormState norm_state_;
  at::Tensor dlinear_;
};

// One executed encoder block: attention, then feed-forward. Blocks that share weights are separate
// objects with views of the same parameters.
class Block {
 public:
  // `model` must outlive this object.
  Block(const Model& model, BlockUse use);

  // From [rows, hidden] to the same, or to only the `kept` rows, which are int32 on the device.
  at::Tensor Forward(Pass& pass, const at::Tensor& x, const at::Tensor& kept = {});

  // The same for all rows, into `output`, which may be `x`. It keeps no activation.
  void ForwardInto(Pass& pass, const at::Tensor& x, const at::Tensor& output);

  // Brings back the latest forward pass's activations, of which only the input need have lasted.
  at::Tensor Recompute(const Pass& pass);

  // For the latest Forward, once. Overwrites `gradient`, the output's, and returns the input's:
  // in the same tensor, if all rows were kept.
  at::Tensor Backward(const Pass& pass, const at::Tensor& gradient, WeightGradientQueue& products);

 private:
  void Begin(Pass& pass, const at::Tensor& x, const at::Tensor& kept);

  // Fused attention's results are not in the workspace, and live for as long as they are held.
  void ReleaseAttention();

  // Takes the kept rows out of all, and puts their gradient back among zeros.
  at::Tensor Keep(const Pass& pass, const at::Tensor& all) const;
  at::Tensor Spread(const Pass& pass, const at::Tensor& some) const;

  at::Tensor AttendForward(const Pass& pass, const at::Tensor& x);
  at::Tensor AttendBackward(const Pass& pass, const at::Tensor& gradient,
                            WeightGradientQueue& products);
  at::Tensor FeedForward(const Pass& pass, const at::Tensor& x, const at::Tensor& output = {});
  void FeedBackward(const Pass& pass, const at::Tensor& gradient, WeightGradientQueue& products);

  const ModelConfig& config_;
  bool fuses_attention_;
  Linear qkv_;
  ResidualOutput attention_output_;
  Linear expand_;
  ResidualOutput ffn_output_;

  at::Tensor kept_;
  Dropout of_probabilities_, of_attention_, of_ffn_;
  at::Tensor attention_input_;
  Attention attention_;
  at::Tensor kept_context_;
  at::Tensor ffn_input_;
  at::Tensor expanded_;  // Before its bias and the activation.
};

}  // namespace drover
