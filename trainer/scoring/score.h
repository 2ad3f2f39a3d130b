#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// `drover eval --task`, and the end of `drover finetune`.
absl::Status RunScore(const ScoreRequest& request);

}  // namespace drover
