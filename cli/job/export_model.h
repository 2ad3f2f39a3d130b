// Exports a model in Hugging Face's format.
#pragma once

#include "common/files.h"

namespace drover {

// Writes `model`, a path or a hub name, as the new Hugging Face folder `out`, with its tokenizer
// and a model card. The weights are the mean of a run's newest `average` checkpoints. Returns the
// source of the weights for a message: "step N" for a run, and otherwise the model's name.
absl::StatusOr<std::string> ExportModel(const std::string& model, const Path& out, int average = 1);

}  // namespace drover
