#include "artifacts/hf/weight_files.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "artifacts/checkpoint/safetensors.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/other_formats.h"
#include "artifacts/hf/torch_file.h"
#include "common/json.h"

namespace drover {
namespace {

// Returns the file name that `value` in the JSON file `source` gives. A path is refused, because
// the name is also used in a URL and in the download cache.
absl::StatusOr<std::string> NameBeside(const Path& source, const Json& value) {
  std::string name = value.is_string() ? value.get<std::string>() : "";
  if (name.empty() || name[0] == '.' || name.find_first_of("/?#") != std::string::npos) {
    return Damaged("%s: %s is not the name of a file beside it", source.string(), Dump(value));
  }
  return name;
}

// Returns the shard that the index `file` gives for each tensor.
absl::StatusOr<std::map<std::string, std::string>> ReadWeightMap(const Path& file) {
  ASSIGN_OR_RETURN(const Json index, ReadJsonObject(file));
  const auto entries = index.find("weight_map");
  if (entries == index.end() || !entries->is_object()) {
    return Damaged("%s has no weight_map from tensors to files", file.string());
  }
  std::map<std::string, std::string> shards;
  for (const auto& [tensor, shard] : entries->items()) {
    ASSIGN_OR_RETURN(shards[tensor], NameBeside(file, shard));
  }
  return shards;
}

// Reads one safetensors or PyTorch file, and adds its size to `bytes`.
absl::StatusOr<StoredTensors> ReadShard(const Path& path, int64_t& bytes) {
  ASSIGN_OR_RETURN(MappedFile file, MappedFile::Open(path));
  if (file.bytes().starts_with("version https://git-lfs")) {
    return BadInput("%s is only a Git LFS pointer. Run `git lfs pull` there.", path.string());
  }
  bytes += std::ssize(file.bytes());
  if (path.extension() != ".safetensors") return ReadTorchFile(path);
  return ParseSafetensors(std::move(file), path);
}

absl::StatusOr<HfWeightFile> ReadShardsOfIndex(const Path& index) {
  ASSIGN_OR_RETURN(auto shard_of, ReadWeightMap(index));
  std::set<std::string> shards;
  for (const std::string& shard : std::views::values(shard_of)) shards.insert(shard);

  HfWeightFile contents;
  std::map<std::string, StoredTensors> copies;  // By the tensor's name, and then by its shard.
  for (const std::string& shard : shards) {
    ASSIGN_OR_RETURN(StoredTensors some, ReadShard(index.parent_path() / shard, contents.bytes));
    for (auto& [name, tensor] : some) copies[name][shard] = std::move(tensor);
  }
  for (const auto& [name, by_shard] : copies) {
    const auto named = by_shard.find(shard_of[name]);
    const auto& [chosen_shard, chosen] = named == by_shard.end() ? *by_shard.begin() : *named;
    contents.tensors[name] = chosen;
    for (const auto& [shard, copy] : by_shard) {
      if (shard == chosen_shard || copy.bytes == chosen.bytes) continue;
      if (named == by_shard.end()) {
        return Damaged("%s: %s and %s have different copies of %s. Name one in weight_map.",
                       index.string(), chosen_shard, shard, name);
      }
      contents.stale_copies.push_back(
          absl::StrCat(name, " in ", shard, " (the index names ", chosen_shard, ")"));
    }
  }
  return contents;
}

}  // namespace

absl::StatusOr<std::vector<std::string>> HfWeightFileNames(const Path& folder) {
  ASSIGN_OR_RETURN(const Json config, ReadJsonObject(folder / kHfConfigFile));
  const Json named = config.value("transformers_weights", Json());
  if (named.is_null())
    return std::vector<std::string>(kHfWeightFiles.begin(), kHfWeightFiles.end());
  const absl::StatusOr<std::string> name = NameBeside(folder / kHfConfigFile, named);
  if (!name.ok()) return BadInput("%s. Correct transformers_weights.", name.status().message());
  return std::vector{*name};
}

absl::StatusOr<Path> FindHfWeightFile(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, HfWeightFileNames(folder));
  for (const std::string& name : names) {
    if (Exists(folder / name)) return folder / name;
  }
  if (names.size() == 1) {
    return BadInput(
        "%s has no %s, which %s names as transformers_weights. Add it, or remove the key.",
        folder.string(), names[0], kHfConfigFile);
  }
  RETURN_IF_ERROR(RefuseOtherModelFormats(folder));
  return BadInput("%s has no weights. It needs one of: %s.", folder.string(),
                  absl::StrJoin(names, ", "));
}

absl::StatusOr<std::set<std::string>> HfWeightShards(const Path& file) {
  if (file.extension() != ".json") return std::set{file.filename().string()};
  ASSIGN_OR_RETURN(const auto shard_of, ReadWeightMap(file));
  const auto shards = std::views::values(shard_of);
  return std::set<std::string>(shards.begin(), shards.end());
}

absl::StatusOr<HfWeightFile> ReadHfWeightFile(const Path& file) {
  if (file.extension() == ".json") return ReadShardsOfIndex(file);
  HfWeightFile contents;
  ASSIGN_OR_RETURN(contents.tensors, ReadShard(file, contents.bytes));
  return contents;
}

}  // namespace drover
