#include "artifacts/hf/mismatch.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/strings/substitute.h"
#include "artifacts/families/family.h"
#include "artifacts/tensor_layout.h"
#include "common/job/job_values.h"

namespace drover {
namespace {

constexpr const char* kGeneralRemedy = "Check that config.json belongs to these weights.";

// Whether `model` would have the tensor `name` in that `shape` if its `field` were `size`.
bool FitsWithSize(ModelConfig model, std::string_view field, int64_t size, const std::string& name,
                  const std::vector<int64_t>& shape) {
  if (!SetValue(model, *ModelConfig::descriptor()->FindFieldByName(field), absl::StrCat(size)).ok())
    return false;
  if (!FamilyOf(model).factorized_embeddings) model.set_embedding_size(model.hidden_size());
  return std::ranges::any_of(ModelTensors(model), [&](const TensorSpec& tensor) {
    return tensor.name == name && tensor.shape == shape;
  });
}

// Returns the number of layers, or of groups of layers, that `tensors` has under `format`'s names.
int StoredLayerCount(const StoredTensors& tensors, const HfFormat& format) {
  const auto has_prefix = [&](std::string_view prefix) {
    const auto first = tensors.lower_bound(std::string(prefix));
    return first != tensors.end() && first->first.starts_with(prefix);
  };
  for (int count = 0;; ++count) {
    const std::string prefix = absl::Substitute(format.block_prefix, count, 0);
    if (!has_prefix(prefix) && !has_prefix(absl::StripPrefix(prefix, format.base_prefix))) {
      return count;
    }
  }
}

}  // namespace

std::string RemedyForShape(const ModelConfig& model, const TensorSpec& wanted,
                           const std::vector<int64_t>& stored) {
  if (stored.size() != wanted.shape.size()) return kGeneralRemedy;
  for (const HfName& key : FamilyOf(model).hf.config_keys) {
    if (!key.drover.ends_with("_size") && key.drover != "max_position_embeddings") continue;
    for (const int64_t size : stored) {
      if (!FitsWithSize(model, key.drover, size, wanted.name, stored)) continue;
      return absl::StrFormat("If config.json belongs to these weights, set %s to %d.", key.hf,
                             size);
    }
  }
  if (!wanted.name.starts_with("task.")) return kGeneralRemedy;
  return "Check that architectures and id2label in config.json describe this head.";
}

std::string RemedyForNames(const ModelConfig& model, const StoredTensors& tensors) {
  const FamilySpec& family = FamilyOf(model);
  const int stored = StoredLayerCount(tensors, family.hf);
  if (stored == 0) {
    for (const FamilySpec& other : AllFamilies()) {
      if (StoredLayerCount(tensors, other.hf) == 0) continue;
      return absl::StrFormat("The tensors have %s's names, whose model_type is %s. %s",
                             other.display_name, other.hf.model_type, kGeneralRemedy);
    }
    return kGeneralRemedy;
  }
  if (stored == (family.layer_groups ? model.num_hidden_groups() : model.num_hidden_layers())) {
    return kGeneralRemedy;
  }
  const std::string_view field = family.layer_groups ? "num_hidden_groups" : "num_hidden_layers";
  return absl::StrFormat("If config.json belongs to these weights, set %s to %d.",
                         std::ranges::find(family.hf.config_keys, field, &HfName::drover)->hf,
                         stored);
}

}  // namespace drover
