// `drover predict --text TEXT`.
#pragma once

#include <string>
#include <vector>

#include "cli/prediction/predictor.h"

namespace drover {

// Prints the answer for each of `texts`, in words or as a line of `json`. `pairs` is empty, or has
// a second text for each. If either has just one text, that goes with all of the other's.
absl::Status PredictToTerminal(const Predictor& predictor, const std::vector<std::string>& texts,
                               const std::vector<std::string>& pairs, bool json);

}  // namespace drover
