// The weights in a Hugging Face folder, in any of the forms that Transformers has saved them.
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

// In order of preference. An index names the files of a sharded model.
inline constexpr std::array kHfWeightFiles = {"model.safetensors", "model.safetensors.index.json",
                                              "pytorch_model.bin", "pytorch_model.bin.index.json"};

// The first of kHfWeightFiles that `folder` has.
std::optional<Path> FindHfWeightFile(const Path& folder);

// The names of the files that hold the tensors: `file` itself, unless it is an index.
absl::StatusOr<std::set<std::string>> HfWeightShards(const Path& file);

// The released ALBERTs have two output biases that should be one. Transformers computes with the
// decoder's, and so does Drover. The other is kept under this name, only to be exported again.
inline constexpr const char* kIdleBias = "mlm.output.idle_bias";

struct HfWeights {
  StoredTensors tensors;            // By Drover's names. Only a head's can be missing.
  std::vector<std::string> unused;  // By their own, such as a token classifier's.
  // Those of `unused` that are not just left over from pretraining: a head that Drover lacks.
  std::vector<std::string> other_head;
  int64_t bytes = 0;  // Of the files.
};

// Refuses, by name, a tensor that is missing or does not fit `model`, and one of an encoder that
// `model` has no place for.
absl::StatusOr<HfWeights> ReadHfWeights(const Path& folder, ModelConfig model);

}  // namespace drover
