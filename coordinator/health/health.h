// Turns what is known of the workers into errors that name the rank, the host and the step.
#pragma once

#include <optional>
#include <span>

#include "common/files.h"
#include "common/ranges.h"
#include "coordinator/rpc/service.h"

namespace drover {

// How a launch of the workers ended.
struct AttemptResult {
  absl::Status status;
  std::optional<int> rank;  // The one to blame, if any is.
  Range suspect_steps;      // If it diverged.
  bool hung = false;        // Every rank was alive, and waiting for the others.

  bool diverged() const { return IsDiverged(status); }
};

// "rank 1 on node7 (process 4242) at step 96".
std::string DescribeWorker(int rank, const WorkerState& worker);

// The rank that has been silent longest, if that is noticeable.
std::optional<int> QuietRank(std::span<const WorkerState> workers);

// OK unless a worker has missed its deadline to join, to be heard, to write or to make progress.
AttemptResult CheckDeadlines(std::span<const WorkerState> workers, const TimeoutConfig& timeouts);

// For a failure that `rank` reported. One that it met while waiting for the others is theirs.
AttemptResult ExplainFailure(int rank, const WorkerFailure& failure,
                             std::span<const WorkerState> workers);

// For a launcher that ended early.
AttemptResult ExplainExit(int exit_code, std::span<const WorkerState> workers, const Path& log);

}  // namespace drover
