#include "artifacts/hf/weights.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "artifacts/checkpoint/safetensors.h"
#include "artifacts/families/family.h"
#include "artifacts/hf/tensor_names.h"
#include "artifacts/hf/torch_file.h"
#include "artifacts/tensor_layout.h"
#include "common/json.h"

namespace drover {
namespace {

absl::StatusOr<StoredTensors> ReadShard(const Path& path) {
  ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  if (file.bytes().starts_with("version https://git-lfs")) {
    return BadInput("%s is only a Git LFS pointer. Run `git lfs pull` there.", path.string());
  }
  if (path.extension() != ".safetensors") return ReadTorchFile(path);
  return ParseSafetensors(std::move(file), path);
}

// Removes the tensor `name` from `tensors` and returns it. Also tries the old LayerNorm names
// (gamma and beta), and the name without the family's prefix, which a model saved with no head
// uses.
std::optional<StoredTensor> Extract(StoredTensors& tensors, const std::string& name,
                                    Family family) {
  const std::string old_name = absl::StrReplaceAll(
      name, {{"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}});
  for (const std::string& full : {name, old_name}) {
    const std::string bare(absl::StripPrefix(full, SpecOf(family).hf.base_prefix));
    for (const std::string& candidate : {full, bare}) {
      if (auto node = tensors.extract(candidate)) return std::move(node.mapped());
    }
  }
  return std::nullopt;
}

// Like Extract, for a tensor that may be tied and so stored under either of two names, or under
// both. Two different copies are an error, except for a bias, whose unused copy goes into
// `weights`.
absl::StatusOr<std::optional<StoredTensor>> ExtractTied(StoredTensors& theirs,
                                                        const HfTensor& wanted, Family family,
                                                        HfWeights& weights) {
  const std::optional<StoredTensor> own = Extract(theirs, wanted.hf_name, family);
  const std::string alias = HfAlias(wanted.tensor.name, family);
  std::optional<StoredTensor> other = alias.empty() ? std::nullopt : Extract(theirs, alias, family);
  if (!own || !other || own->bytes == other->bytes) return own ? own : other;
  if (wanted.tensor.role != TensorRole::kBias || !own->is_float() ||
      own->shape != wanted.tensor.shape) {
    return BadInput("%s differs from %s, but Drover supports only models that tie them", alias,
                    wanted.hf_name);
  }
  weights.tensors[kUnusedBias] = *own;
  weights.unused.push_back(wanted.hf_name + " (as in Transformers, " + alias + " takes its place)");
  return other;
}

// Whether `name` starts with one of the `prefixes` of any family. All families count, because a
// model that was converted from another family may still hold that family's tensors.
bool HasPrefixOfAnyFamily(std::string_view name,
                          std::vector<std::string_view> HfFormat::* prefixes) {
  for (const FamilySpec& family : AllFamilies()) {
    for (const std::string_view prefix : family.hf.*prefixes) {
      if (name.starts_with(prefix)) return true;
    }
  }
  return false;
}

// Records in `weights` the `tensors` that the config does not call for. An encoder tensor among
// them is an error, because the config then describes a different model.
absl::Status ClassifyUnused(const StoredTensors& tensors, Family family, HfWeights& weights) {
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with("_ids")) continue;  // Buffers such as position_ids are not weights.
    const std::string_view bare = absl::StripPrefix(name, SpecOf(family).hf.base_prefix);
    if (HasPrefixOfAnyFamily(bare, &HfFormat::encoder_prefixes)) {
      return BadInput(
          "it has the encoder's tensor %s, which its config does not call for. Check that "
          "config.json belongs to these weights.",
          name);
    }
    weights.unused.push_back(name);
    if (!HasPrefixOfAnyFamily(bare, &HfFormat::pretraining_prefixes)) {
      weights.other_head.push_back(name);
    }
  }
  return absl::OkStatus();
}

// Checks a file's tensors against `model`, and adds them to `weights` under Drover's names.
absl::Status Translate(StoredTensors theirs, const ModelConfig& model, HfWeights& weights) {
  for (const HfTensor& wanted : HfTensors(model)) {
    const auto& [hf_name, tensor] = wanted;
    ASSIGN_OR_RETURN(const auto stored, ExtractTied(theirs, wanted, model.family(), weights));
    if (!stored) {
      if (IsHeadTensor(tensor)) continue;
      return Damaged("there is no tensor %s, which its config calls for", hf_name);
    }
    if (!stored->is_float() || stored->shape != tensor.shape) {
      return Damaged("%s is %s [%s], but its config calls for [%s] in F32, F16 or BF16", hf_name,
                     stored->dtype, absl::StrJoin(stored->shape, ", "),
                     absl::StrJoin(tensor.shape, ", "));
    }
    weights.tensors[tensor.name] = *stored;
  }
  return ClassifyUnused(theirs, model.family(), weights);
}

}  // namespace

std::optional<Path> FindHfWeightFile(const Path& folder) {
  for (const char* name : kHfWeightFiles) {
    if (Exists(folder / name)) return folder / name;
  }
  return std::nullopt;
}

absl::StatusOr<std::set<std::string>> HfWeightShards(const Path& file) {
  if (file.extension() != ".json") return std::set{file.filename().string()};
  ASSIGN_OR_RETURN(const Json index, ReadJsonObject(file));
  std::set<std::string> shards;
  for (const Json& shard : index.value("weight_map", Json::object())) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : "";
    if (name.empty() || name[0] == '.' || name.find_first_of("/?#") != std::string::npos) {
      return Damaged("%s: %s is not the name of a file beside it", file.string(), Dump(shard));
    }
    shards.insert(name);
  }
  return shards;
}

absl::StatusOr<HfWeights> ReadHfWeights(const Path& folder, ModelConfig model) {
  const std::optional<Path> file = FindHfWeightFile(folder);
  if (!file) {
    return BadInput("%s has no weights. It needs one of: %s.", folder.string(),
                    absl::StrJoin(kHfWeightFiles, ", "));
  }
  HfWeights weights;
  StoredTensors theirs;
  ASSIGN_OR_RETURN(const std::set<std::string> shards, HfWeightShards(*file));
  for (const std::string& shard : shards) {
    ASSIGN_OR_RETURN(StoredTensors some, ReadShard(folder / shard));
    theirs.merge(some);
    std::error_code ignored;
    weights.bytes += static_cast<int64_t>(file_size(folder / shard, ignored));
  }
  model.set_pair_head(MayHavePairHead(model));
  RETURN_IF_ERROR(Annotate(Translate(std::move(theirs), model, weights), file->string()));
  return weights;
}

}  // namespace drover
