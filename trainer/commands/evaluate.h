// The worker's side of `drover eval --data`, which scores masked language models.
#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// Scores and times each model on the same held-out examples, and prints the results.
absl::Status RunEval(const EvalRequest& request);

}  // namespace drover
