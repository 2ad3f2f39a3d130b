#include "artifacts/hf/tensor_names.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "artifacts/block_spec.h"
#include "artifacts/families/family.h"
#include "artifacts/tensor_layout.h"

namespace drover {
namespace {

// Returns the weights of each block that the Transformers model stores, in its order.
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
  return FamilyOf(model).layer_groups && model.sharing() == SHARING_ALL;
}

std::string HfAlias(const std::string& name, Family family) {
  const std::vector<HfName>& aliases = SpecOf(family).hf.tied_aliases;
  const auto alias = std::ranges::find(aliases, name, &HfName::drover);
  return alias == aliases.end() ? "" : std::string(alias->hf);
}

std::vector<HfTensor> HfTensors(const ModelConfig& model) {
  std::map<std::string, TensorSpec> ours;
  for (const TensorSpec& tensor : ModelTensors(model)) ours[tensor.name] = tensor;

  std::vector<HfTensor> result;
  // Adds those of a module's tensors that this model has, which may be none.
  const auto add_module = [&](std::string_view module, std::string_view hf_module) {
    for (const char* suffix : {".weight", ".bias"}) {
      const auto found = ours.find(absl::StrCat(module, suffix));
      if (found == ours.end()) continue;
      const std::string hf_name = absl::StrCat(hf_module, suffix);
      if (result.empty() || result.back().hf_name != hf_name) result.push_back({hf_name});
      result.back().parts.push_back(found->second);
    }
  };
  const HfFormat& format = FamilyOf(model).hf;
  const std::string_view own_pooler =
      HasClassifier(model) ? ClassifierOf(model).hf_pooler_module : "";
  for (const HfName& module : format.modules) {
    if (module.drover != "pair.pooler" || own_pooler.empty()) add_module(module.drover, module.hf);
  }
  if (!own_pooler.empty()) add_module("pair.pooler", own_pooler);
  // An embedding's projection is not Transformers'. It has a file of its own.
  if (HasClassifier(model)) add_module("task.output", ClassifierOf(model).hf_module);
  int index = 0;
  for (const BlockUse& block : StoredBlocks(model)) {
    const std::string prefix = absl::Substitute(
        format.block_prefix, index / model.inner_group_num(), index % model.inner_group_num());
    for (const HfName& module : format.block_modules) {
      add_module(absl::Substitute(module.drover, block.attention, block.ffn),
                 absl::StrCat(prefix, module.hf));
    }
    ++index;
  }
  return result;
}

}  // namespace drover
