// The worker's `score` command, which scores models on a fine-tuning task.
#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// Implements `drover eval --task` and the last stage of `drover finetune`. Scores each model on the
// request's labelled items, prints the results, and writes the files that the request names.
absl::Status RunScore(const ScoreRequest& request);

}  // namespace drover
