// Matches the tensors of a Hugging Face folder to those that its config calls for.
#pragma once

#include <string>
#include <vector>

#include "artifacts/checkpoint/stored_tensor.h"
#include "artifacts/hf/weight_files.h"
#include "common/files.h"
#include "common/job/job.pb.h"

namespace drover {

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
  // Drover does not support, such as a regression on several numbers.
  std::vector<std::string> other_head;
  int64_t bytes = 0;  // The total size of the weight files.
};

// Reads the weights in `folder` for the config `model`. It is an error, which names the tensor, if
// an encoder tensor is missing or surplus, or if any tensor has the wrong shape or type.
absl::StatusOr<HfWeights> ReadHfWeights(const Path& folder, ModelConfig model);

}  // namespace drover
