#pragma once

#include <ranges>
#include <vector>

#include "trainer/model/block.h"
#include "trainer/model/embeddings.h"

namespace drover {

// The one encoder of BERT, ALBERT and DistilBERT.
class Encoder {
 public:
  // `model` must outlive this object.
  explicit Encoder(const Model& model) : embeddings_(model) {
    for (const BlockUse& use : BlockSchedule(model.config)) blocks_.emplace_back(model, use);
  }

  // Returns the last hidden states, [rows, hidden].
  at::Tensor Forward(Pass& pass) {
    at::Tensor hidden = embeddings_.Forward(pass);
    for (Block& block : blocks_) hidden = block.Forward(pass, hidden);
    return hidden;
  }

  // For the latest Forward, once. Overwrites `gradient`, that of the hidden states, and adds to the
  // weights' gradients.
  void Backward(const Pass& pass, const at::Tensor& gradient) {
    for (Block& block : std::views::reverse(blocks_)) block.Backward(pass, gradient);
    embeddings_.Backward(pass, gradient);
  }

 private:
  Embeddings embeddings_;
  std::vector<Block> blocks_;
};

}  // namespace drover
