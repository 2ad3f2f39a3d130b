#pragma once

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

  // Returns the last hidden states of `rows`, which are int32 on the device, or of all rows if that
  // is undefined. Most of the last block runs on no others. Unless training, it holds one block's
  // activations at a time.
  at::Tensor Forward(Pass& pass, const at::Tensor& rows) {
    at::Tensor hidden = embeddings_.Forward(pass);
    for (Block& block : std::span(blocks_).first(blocks_.size() - 1)) {
      if (pass.training()) {
        hidden = block.Forward(pass, hidden);
      } else {
        const auto temporaries = pass.Temporaries();
        hidden.copy_(block.Forward(pass, hidden));
      }
    }
    return blocks_.back().Forward(pass, hidden, rows);
  }

  // For the latest Forward, once. Overwrites `gradient`, that of its result, and adds to the
  // weights' gradients.
  void Backward(const Pass& pass, at::Tensor gradient) {
    for (size_t i = blocks_.size(); i-- > 0;) gradient = blocks_[i].Backward(pass, gradient);
    embeddings_.Backward(pass, gradient);
  }

 private:
  Embeddings embeddings_;
  std::vector<Block> blocks_;
};

}  // namespace drover
