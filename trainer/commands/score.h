#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// `drover eval --task`, and the end of `drover finetune`: scores each model on a task's labelled
// items, prints the results, and writes the files that the request names.
absl::Status RunScore(const ScoreRequest& request);

}  // namespace drover
