#include "artifacts/hf/tensor_names.h"

#include <array>
#include <map>
#include <string_view>

#include "absl/strings/substitute.h"
#include "artifacts/tensor_layout.h"

namespace drover {
namespace {

// Our module, then Transformers' in the order of Family. Empty where a family lacks it.
struct Names {
  std::string_view ours;
  std::array<std::string_view, 3> theirs;
};

// clang-format off
constexpr auto kOutsideBlocks = std::to_array<Names>({
    {"embeddings.word", {"albert.embeddings.word_embeddings", "bert.embeddings.word_embeddings", "distilbert.embeddings.word_embeddings"}},
    {"embeddings.position", {"albert.embeddings.position_embeddings", "bert.embeddings.position_embeddings", "distilbert.embeddings.position_embeddings"}},
    {"embeddings.type", {"albert.embeddings.token_type_embeddings", "bert.embeddings.token_type_embeddings", ""}},
    {"embeddings.norm", {"albert.embeddings.LayerNorm", "bert.embeddings.LayerNorm", "distilbert.embeddings.LayerNorm"}},
    {"embeddings.projection", {"albert.encoder.embedding_hidden_mapping_in", "", ""}},
    {"mlm.transform", {"predictions.dense", "cls.predictions.transform.dense", "vocab_transform"}},
    {"mlm.norm", {"predictions.LayerNorm", "cls.predictions.transform.LayerNorm", "vocab_layer_norm"}},
    {"mlm.output", {"predictions", "cls.predictions", "vocab_projector"}},
    {"pair.pooler", {"albert.pooler", "bert.pooler.dense", "pre_classifier"}},
    {"pair.output", {"sop_classifier.classifier", "cls.seq_relationship", ""}},
});

// $0 and $1 are a BlockUse's attention and ffn.
constexpr auto kInsideBlocks = std::to_array<Names>({
    {"attention.$0.query", {"attention.query", "attention.self.query", "attention.q_lin"}},
    {"attention.$0.key", {"attention.key", "attention.self.key", "attention.k_lin"}},
    {"attention.$0.value", {"attention.value", "attention.self.value", "attention.v_lin"}},
    {"attention.$0.output", {"attention.dense", "attention.output.dense", "attention.out_lin"}},
    {"attention.$0.norm", {"attention.LayerNorm", "attention.output.LayerNorm", "sa_layer_norm"}},
    {"ffn.$1.input", {"ffn", "intermediate.dense", "ffn.lin1"}},
    {"ffn.$1.output", {"ffn_output", "output.dense", "ffn.lin2"}},
    {"ffn.$1.norm", {"full_layer_layer_norm", "output.LayerNorm", "output_layer_norm"}},
});
// clang-format on

// $0 is the group or layer, and $1 the block within it.
constexpr std::array<std::string_view, 3> kBlockPrefixes = {
    "albert.encoder.albert_layer_groups.$0.albert_layers.$1.",
    "bert.encoder.layer.$0.",
    "distilbert.transformer.layer.$0.",
};

// The blocks that Transformers stores, in its order.
std::vector<BlockUse> StoredBlocks(const ModelConfig& model) {
  if (!HfKeepsSharing(model)) return BlockSchedule(model);
  std::vector<BlockUse> blocks;
  const int count = model.num_hidden_groups() * model.inner_group_num();
  blocks.reserve(count);
  for (int i = 0; i < count; ++i) blocks.push_back({.attention = i, .ffn = i});
  return blocks;
}

}  // namespace

bool HfKeepsSharing(const ModelConfig& model) {
  return model.family() == FAMILY_ALBERT && model.sharing() == SHARING_ALL;
}

std::string HfAlias(const std::string& name, Family family) {
  constexpr std::array kDecoders = {"predictions.decoder", "cls.predictions.decoder",
                                    "vocab_projector"};
  const std::string decoder = kDecoders[family];
  if (name == "embeddings.word.weight") return decoder + ".weight";
  return name == "mlm.output.bias" && family != FAMILY_DISTILBERT ? decoder + ".bias" : "";
}

std::vector<HfTensor> HfTensors(const ModelConfig& model) {
  std::map<std::string, TensorSpec> ours;
  for (const TensorSpec& tensor : ModelTensors(model)) ours[tensor.name] = tensor;

  std::vector<HfTensor> result;
  const auto add_module = [&](const std::string& our_module, const std::string& their_module) {
    for (const char* suffix : {".weight", ".bias"}) {
      const auto found = ours.find(our_module + suffix);
      if (found != ours.end()) result.push_back({their_module + suffix, found->second});
    }
  };
  for (const Names& names : kOutsideBlocks) {
    add_module(std::string(names.ours), std::string(names.theirs[model.family()]));
  }
  add_module("task.output", model.head() == HEAD_SPAN ? "qa_outputs" : "classifier");
  int index = 0;
  for (const BlockUse& block : StoredBlocks(model)) {
    const std::string prefix =
        absl::Substitute(kBlockPrefixes[model.family()], index / model.inner_group_num(),
                         index % model.inner_group_num());
    for (const Names& names : kInsideBlocks) {
      add_module(absl::Substitute(names.ours, block.attention, block.ffn),
                 prefix + std::string(names.theirs[model.family()]));
    }
    ++index;
  }
  return result;
}

}  // namespace drover
