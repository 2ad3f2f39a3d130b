// Starts the workers of `drover predict`, and shows their progress.
#pragma once

#include <cstdint>

#include "cli/job/run_job.h"
#include "trainer/requests.pb.h"

namespace drover {

// Runs workers until every chunk in the request's folder has its answers. `chunks` and `texts`
// count all of the input, answered or not. A StopSignals must exist, and a signal returns Stopped.
absl::Status AnswerChunks(PredictRequest request, const Placement& placement, int64_t chunks,
                          int64_t texts, int64_t largest_chunk_bytes);

}  // namespace drover
