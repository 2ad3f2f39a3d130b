// The Transformer encoder: the embeddings and the stack of blocks, forward and backward.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "trainer/model/block.h"
#include "trainer/model/embeddings.h"

namespace drover {

// Asks a forward pass without training for a copy of one block's queries, keys and values.
struct QkvCopy {
  int block = -1;  // -1 for none.
  at::Tensor qkv;  // [tokens, 3 * hidden]; overwritten.
};

// The encoder of every model family. It holds the activations of its latest forward pass.
class Encoder {
 public:
  // `model` must outlive this object.
  explicit Encoder(const Model& model);

  // Runs the pass's batch, and returns the final hidden states [rows, hidden].
  //   rows  int32 [rows], on the device: the tokens whose states are needed. If undefined, all.
  // After its attention, the last block computes only those rows. In inference, and in training
  // with recomputation, only one block's activations are in memory at a time.
  at::Tensor Forward(Pass& pass, const at::Tensor& rows, const QkvCopy& copy = {});

  // The last block's queries, keys and values, between Forward and Backward: [tokens, 3 * hidden].
  const at::Tensor& last_qkv() const { return active_blocks().back()->qkv(); }

  // Backward pass of the latest Forward, which adds to the weights' gradients. Call it once, after
  // the heads' backward passes, because it reports their gradients as finished to the all-reduce.
  //   gradient       [rows, hidden]        the gradient of Forward's result, which is overwritten
  //   qkv_loss_grad  [tokens, 3 * hidden]  that of a loss that reads last_qkv(), or undefined
  void Backward(const Pass& pass, at::Tensor gradient, at::Tensor qkv_loss_grad = {});

 private:
  // The blocks of the model's active layers.
  std::span<const std::unique_ptr<EncoderBlock>> active_blocks() const {
    return std::span(blocks_).first(static_cast<size_t>(model_.active_layers) *
                                    model_.config.inner_group_num());
  }

  const Model& model_;
  Embeddings embeddings_;
  std::vector<std::unique_ptr<EncoderBlock>> blocks_;
  std::optional<Norm> final_norm_;  // Follows pre-norm blocks.
  NormState final_norm_state_;
};

}  // namespace drover
