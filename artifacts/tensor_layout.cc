#include "artifacts/tensor_layout.h"

#include <string>

#include "common/ranges.h"

namespace drover {
namespace {

// Vector units and tensor cores want aligned operands.
constexpr int64_t kAlignment = 64;

class LayoutBuilder {
 public:
  void Add(const std::string& name, std::vector<int64_t> shape, TensorRole role,
           bool aligned = true) {
    const int64_t end = tensors_.empty() ? 0 : tensors_.back().offset + tensors_.back().size();
    tensors_.push_back({name, std::move(shape), role, aligned ? RoundUp(end, kAlignment) : end});
  }

  void AddLinear(const std::string& name, int64_t in, int64_t out) {
    Add(name + ".weight", {out, in}, TensorRole::kMatrix);
    Add(name + ".bias", {out}, TensorRole::kBias);
  }

  void AddNorm(const std::string& name, int64_t width) {
    Add(name + ".weight", {width}, TensorRole::kNormGain);
    Add(name + ".bias", {width}, TensorRole::kBias);
  }

  void AddAttention(const std::string& name, int64_t width) {
    for (const std::string part : {".query", ".key", ".value"}) {
      Add(name + part + ".weight", {width, width}, TensorRole::kMatrix, part == ".query");
    }
    for (const std::string part : {".query", ".key", ".value"}) {
      Add(name + part + ".bias", {width}, TensorRole::kBias, part == ".query");
    }
    AddLinear(name + ".output", width, width);
    AddNorm(name + ".norm", width);
  }

  std::vector<TensorSpec> Finish() && { return std::move(tensors_); }

 private:
  std::vector<TensorSpec> tensors_;
};

}  // namespace

std::vector<BlockUse> BlockSchedule(const ModelConfig& model) {
  const bool share_attention =
      model.sharing() == SHARING_ALL || model.sharing() == SHARING_ATTENTION;
  const bool share_ffn = model.sharing() == SHARING_ALL || model.sharing() == SHARING_FFN;
  std::vector<BlockUse> schedule;
  for (int layer = 0; layer < model.num_hidden_layers(); ++layer) {
    const int group = layer * model.num_hidden_groups() / model.num_hidden_layers();
    for (int inner = 0; inner < model.inner_group_num(); ++inner) {
      const int shared = (group * model.inner_group_num()) + inner;
      const int own = (layer * model.inner_group_num()) + inner;
      schedule.push_back(
          {.attention = share_attention ? shared : own, .ffn = share_ffn ? shared : own});
    }
  }
  return schedule;
}

std::vector<TensorSpec> ModelTensors(const ModelConfig& model) {
  const int64_t narrow = model.embedding_size();
  const int64_t hidden = model.hidden_size();
  LayoutBuilder layout;

  layout.Add("embeddings.word.weight", {model.vocab_size(), narrow}, TensorRole::kEmbedding);
  layout.Add("embeddings.position.weight", {model.max_position_embeddings(), narrow},
             TensorRole::kEmbedding);
  if (model.type_vocab_size() > 0) {
    layout.Add("embeddings.type.weight", {model.type_vocab_size(), narrow}, TensorRole::kEmbedding);
  }
  layout.AddNorm("embeddings.norm", narrow);
  if (model.family() == FAMILY_ALBERT) layout.AddLinear("embeddings.projection", narrow, hidden);

  BlockUse stored;  // The next of each kind that has no tensors yet.
  for (const BlockUse& use : BlockSchedule(model)) {
    if (use.attention == stored.attention) {
      layout.AddAttention("attention." + std::to_string(stored.attention++), hidden);
    }
    if (use.ffn == stored.ffn) {
      const std::string name = "ffn." + std::to_string(stored.ffn++);
      layout.AddLinear(name + ".input", hidden, model.intermediate_size());
      layout.AddLinear(name + ".output", model.intermediate_size(), hidden);
      layout.AddNorm(name + ".norm", hidden);
    }
  }

  if (HasTaskHead(model)) {
    if (model.head() != HEAD_SPAN) layout.AddLinear("pair.pooler", hidden, hidden);
    layout.AddLinear("task.output", hidden, TaskOutputs(model));
    return std::move(layout).Finish();
  }
  layout.AddLinear("mlm.transform", hidden, narrow);
  layout.AddNorm("mlm.norm", narrow);
  layout.Add("mlm.output.bias", {model.vocab_size()}, TensorRole::kBias);
  if (model.pair_head()) {
    layout.AddLinear("pair.pooler", hidden, hidden);
    layout.AddLinear("pair.output", hidden, 2);
  }
  if (model.has_bridge_size()) layout.AddLinear("bridge", hidden, model.bridge_size());
  return std::move(layout).Finish();
}

bool IsOfHead(const TensorSpec& tensor) {
  const std::string& name = tensor.name;
  return !name.starts_with("embeddings.") && !name.starts_with("attention.") &&
         !name.starts_with("ffn.");
}

int64_t ParameterCount(const ModelConfig& model) {
  int64_t count = 0;
  for (const TensorSpec& tensor : ModelTensors(model)) count += tensor.size();
  return count;
}

}  // namespace drover
