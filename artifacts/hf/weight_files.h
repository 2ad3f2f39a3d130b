// Finds and reads the weight files of a Hugging Face folder: safetensors or PyTorch files, whole or
// sharded.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/files.h"

namespace drover {

// The files that may hold the weights, most preferred first. An index lists the files of a sharded
// model.
inline constexpr std::array kHfWeightFiles = {"model.safetensors", "model.safetensors.index.json",
                                              "pytorch_model.bin", "pytorch_model.bin.index.json"};

// Returns the file that the config in `folder` names as `transformers_weights`, or else
// kHfWeightFiles.
absl::StatusOr<std::vector<std::string>> HfWeightFileNames(const Path& folder);

// Returns the path of the first of HfWeightFileNames that exists in `folder`.
absl::StatusOr<Path> FindHfWeightFile(const Path& folder);

// Returns the names of the files that hold the tensors: those that `file` lists if it is an index,
// or else the name of `file` itself.
absl::StatusOr<std::set<std::string>> HfWeightShards(const Path& file);

// The contents of a weight file, or of all the shards that an index lists.
struct HfWeightFile {
  StoredTensors tensors;  // Keyed by the names in the files.
  // Describes each copy of a tensor that was passed over because the index names another shard.
  std::vector<std::string> stale_copies;
  int64_t bytes = 0;  // The total size of the files.
};

// Reads `file`, or the shards that it lists. If shards have different copies of one tensor, the
// index must name one of those shards.
absl::StatusOr<HfWeightFile> ReadHfWeightFile(const Path& file);

}  // namespace drover
