#include "artifacts/tensor_layout.h"

#include <algorithm>
#include <set>
#include <string>

#include "artifacts/block_spec.h"
#include "artifacts/families/family.h"
#include "common/ranges.h"

namespace drover {
namespace {

// Offsets are multiples of this many elements, because SIMD units and tensor cores are faster on
// aligned operands.
constexpr int64_t kAlignment = 64;

TensorList EmbeddingTensors(const ModelConfig& model) {
  const int64_t width = model.embedding_size();
  TensorList list;
  list.Add("embeddings.word.weight", {model.vocab_size(), width}, TensorRole::kEmbedding);
  if (FamilyOf(model).positions != PositionType::kRotary) {
    list.Add("embeddings.position.weight", {model.max_position_embeddings(), width},
             TensorRole::kEmbedding);
  }
  if (model.type_vocab_size() > 0) {
    list.Add("embeddings.type.weight", {model.type_vocab_size(), width}, TensorRole::kEmbedding);
  }
  list.AddNorm("embeddings.norm", width, FamilyOf(model).biases);
  if (FamilyOf(model).factorized_embeddings) {
    list.AddLinear("embeddings.projection", width, model.hidden_size());
  }
  return list;
}

TensorList HeadTensors(const ModelConfig& model) {
  const int64_t hidden = model.hidden_size();
  const FamilySpec& family = FamilyOf(model);
  TensorList list;
  if (HasEmbeddingHead(model)) {
    if (model.pair_head()) list.AddLinear("pair.pooler", hidden, hidden);  // Stored, but unused.
    if (model.sentence_embedding().projection_size() > 0) {
      list.AddLinear("task.output", hidden, TaskOutputs(model));
    }
    return list;
  }
  // What a task head has in common with pretraining's heads has the same names as there, so
  // fine-tuning starts from those weights.
  if (!HasTaskHead(model) || family.task_heads_keep_transform) {
    list.AddLinear("mlm.transform", hidden, model.embedding_size(), family.biases);
    list.AddNorm("mlm.norm", model.embedding_size(), family.biases);
  }
  if (HasTaskHead(model)) {
    if (HasTaskPooler(model)) list.AddLinear("pair.pooler", hidden, hidden);
    list.AddLinear("task.output", hidden, TaskOutputs(model));
    return list;
  }
  // The output layer's weight is tied to the word embeddings, so only its bias is stored here.
  list.Add("mlm.output.bias", {model.vocab_size()}, TensorRole::kBias);
  if (model.pair_head()) {
    list.AddLinear("pair.pooler", hidden, hidden);
    if (family.pair_head) list.AddLinear("pair.output", hidden, 2);
  }
  if (model.has_bridge_size()) list.AddLinear("bridge", hidden, model.bridge_size());
  return list;
}

}  // namespace

std::vector<TensorSpec> ModelTensors(const ModelConfig& model) {
  std::vector<TensorSpec> tensors;
  std::set<std::string> placed;
  int64_t end = 0;
  const auto place = [&](const TensorList& list, bool frozen, bool in_block = false) {
    for (const auto& [tensor, fused] : list.entries()) {
      if (!placed.insert(tensor.name).second) continue;  // An earlier block shares this tensor.
      tensors.push_back(tensor);
      tensors.back().offset = fused ? end : RoundUp(end, kAlignment);
      tensors.back().frozen = frozen;
      tensors.back().in_block = in_block;
      end = tensors.back().offset + tensor.size();
    }
  };
  place(EmbeddingTensors(model), std::ranges::count(model.freeze(), "embeddings") > 0);
  for (int i = 0; i < BlockCount(model); ++i) {
    place(SpecOfBlock(model, i).tensors, IsLayerFrozen(model, i / model.inner_group_num()),
          /*in_block=*/true);
  }
  if (FamilyOf(model).block == BlockType::kPreNorm) {
    TensorList final_norm;
    final_norm.AddNorm("encoder.norm", model.hidden_size(), FamilyOf(model).biases);
    place(final_norm, IsLayerFrozen(model, model.num_hidden_layers() - 1));
  }
  place(HeadTensors(model), /*frozen=*/false);
  return tensors;
}

bool IsLayerFrozen(const ModelConfig& model, int layer) {
  return std::ranges::count(model.freeze(), std::to_string(layer)) > 0;
}

bool IsHeadTensor(const TensorSpec& tensor) {
  const std::string& name = tensor.name;
  return !name.starts_with("embeddings.") && !name.starts_with("attention.") &&
         !name.starts_with("ffn.") && !name.starts_with("encoder.");
}

int64_t ParameterCount(const ModelConfig& model) {
  int64_t count = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) count += tensor.size();
  return count;
}

}  // namespace drover
