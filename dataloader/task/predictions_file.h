// The file of a model's predictions, which takes the place of nothing but earlier predictions.
#pragma once

#include <span>

#include "common/json.h"

namespace drover {

// Refuses a `path` that holds anything but predictions as Drover wrote them. A new or empty file, a
// pipe and a terminal pass.
absl::Status CheckPredictionsPath(const Path& path);

// Checks `path` again, and writes a line for each prediction. A file is replaced atomically.
absl::Status WritePredictions(const Path& path, std::span<const Json> predictions);

}  // namespace drover
