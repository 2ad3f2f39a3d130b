// How many of a model's positions have been trained. Beyond them, its outputs are noise.
#pragma once

#include "artifacts/loading/stored_model.h"

namespace drover {

// The longest length that the weights were ever trained on, in this run or in a model that they
// started from. For a folder that does not say, all of its positions.
absl::StatusOr<int> TrainedLength(const StoredModel& model);

// The same for a Hugging Face `folder` with that `config`, without its weights.
absl::StatusOr<int> TrainedLength(const Path& folder, const ModelConfig& config);

}  // namespace drover
