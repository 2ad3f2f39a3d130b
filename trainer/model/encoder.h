#pragma once

#include <vector>

#include "trainer/model/post_norm_block.h"
#include "trainer/model/embeddings.h"

namespace drover {

// The one encoder of BERT, ALBERT and DistilBERT.
class Encoder {
 public:
  // `model` must outlive this object.
  explicit Encoder(const Model& model);

  // Returns the last hidden states of `rows`, which are int32 on the device, or of all rows if that
  // is undefined. Most of the last block runs on no others. Unless training without recomputing, it
  // holds one block's activations at a time.
  at::Tensor Forward(Pass& pass, const at::Tensor& rows);

  // For the latest Forward, once, and after the heads' backward passes. Overwrites `gradient`, that
  // of its result, and adds to the weights' gradients.
  void Backward(const Pass& pass, at::Tensor gradient);

 private:
  Embeddings embeddings_;
  std::vector<Block> blocks_;
};

}  // namespace drover
