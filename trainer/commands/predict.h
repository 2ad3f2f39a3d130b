// The worker's `predict` command, which applies a model to chunks of texts.
#pragma once

#include "common/status.h"
#include "trainer/requests.pb.h"

namespace drover {

// Answers this worker's share of the chunks in the request's folder. It also leaves any error
// there, for `drover predict` to report.
absl::Status RunPredict(const PredictRequest& request);

}  // namespace drover
