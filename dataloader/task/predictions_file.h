// Writes a model's predictions as JSON Lines, and never overwrites anything but earlier
// predictions.
#pragma once

#include <span>

#include "common/json.h"

namespace drover {

// Returns OK if `path` is a new or empty file, a pipe, a terminal, or a file of predictions that
// Drover wrote and nobody has edited. Returns an error for anything else.
absl::Status CheckPredictionsPath(const Path& path);

// Calls CheckPredictionsPath, then writes one line for each prediction. A regular file is replaced
// atomically.
absl::Status WritePredictions(const Path& path, std::span<const Json> predictions);

}  // namespace drover
