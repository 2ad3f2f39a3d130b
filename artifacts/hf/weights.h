// Reads the weights in a Hugging Face folder: safetensors or PyTorch files, whole or sharded.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "common/files.h"
#include "common/job/job.pb.h"

namespace drover {

// The files that may hold the weights, most preferred first. An index lists the files of a sharded
// model.
inline constexpr std::array kHfWeightFiles = {"model.safetensors", "model.safetensors.index.json",
                                              "pytorch_model.bin", "pytorch_model.bin.index.json"};

// Returns the path of the first of kHfWeightFiles that exists in `folder`.
std::optional<Path> FindHfWeightFile(const Path& folder);

// Returns the names of the files that hold the tensors: those that `file` lists if it is an index,
// or else the name of `file` itself.
absl::StatusOr<std::set<std::string>> HfWeightShards(const Path& file);

// The published ALBERT checkpoints have two masked-LM output biases that should be tied but differ.
// Transformers uses the decoder's, and so does Drover. The other bias is kept under this name only
// so that an export can write it back.
inline constexpr const char* kUnusedBias = "mlm.output.unused_bias";

// The tensors of a Hugging Face folder.
struct HfWeights {
  StoredTensors tensors;  // Keyed by Drover's names. Only a head's tensors can be missing.
  // The Transformers names of the tensors that Drover has no use for.
  std::vector<std::string> unused;
  // The subset of `unused` that is not left over from pretraining, and so belongs to a head that
  // Drover does not support, such as a token classifier.
  std::vector<std::string> other_head;
  int64_t bytes = 0;  // The total size of the weight files.
};

// Reads the weights in `folder` for the config `model`. It is an error, which names the tensor, if
// an encoder tensor is missing or surplus, or if any tensor has the wrong shape or type.
absl::StatusOr<HfWeights> ReadHfWeights(const Path& folder, ModelConfig model);

}  // namespace drover
