#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// `drover eval`: scores models on a data set's held-out split, and prints a line for each.
absl::Status RunEval(const EvalRequest& request);

}  // namespace drover
