// Finds how many of a model's position embeddings have been trained. On longer sequences, the
// model's outputs are meaningless.
#pragma once

#include "artifacts/loading/stored_model.h"

namespace drover {

// Returns the longest sequence length that the weights were ever trained on, in the model's own run
// or in a model that the run started from.
absl::StatusOr<int> TrainedLength(const StoredModel& model);

// Returns the trained length of a Hugging Face `folder` without reading its weights. If neither its
// training record nor its tokenizer gives a length, all of the positions in `config` count.
absl::StatusOr<int> TrainedLength(const Path& folder, const ModelConfig& config);

}  // namespace drover
