#pragma once

#include "common/json.h"
#include "dataloader/dataset.h"

namespace drover {

// How many of the training documents have 1 token, 2 to 3, 4 to 7 and so on: a list of objects with
// `min_tokens`, `max_tokens` and `documents`. It reads every shard.
absl::StatusOr<Json> DocumentLengths(const Dataset& data);

// Draws that list as bars.
void PrintHistogram(const Json& lengths, const std::string& indent);

}  // namespace drover
