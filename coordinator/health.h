// Turns what is known of the workers into errors that name the rank, the host and the step.
#pragma once

#include <span>
#include <string>

#include "common/files.h"
#include "coordinator/service.h"

namespace drover {

// "rank 1 on node7 (process 4242) at step 96".
std::string DescribeWorker(int rank, const WorkerState& worker);

// An error if a worker has missed its deadline to join, to be heard or to make progress.
absl::Status CheckDeadlines(std::span<const WorkerState> workers, const TimeoutConfig& timeouts);

// For a launcher that ended early although no worker reported a failure.
absl::Status ExplainExit(int exit_code, std::span<const WorkerState> workers, const Path& log);

}  // namespace drover
