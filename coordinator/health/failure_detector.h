// Detects workers that have missed a deadline, and works out which rank caused a failure. The
// errors name the rank, the host and the step.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/files.h"
#include "common/ranges.h"
#include "coordinator/rpc/service.h"

namespace drover {

// How an attempt, which is one launch of the workers, ended.
struct AttemptResult {
  absl::Status status;
  std::optional<int> failed_rank;  // Empty if no single rank caused the failure.
  Range spike_steps;               // The spiking or non-finite steps, if IsDiverged(status).
  bool hung = false;               // True if every rank was alive and waiting for the others.
  // The ranks whose nodes may be lost, from QuietRanks. If it is not set, any node may be.
  std::optional<std::vector<int>> quiet_ranks;
  std::map<std::string, std::string> unhealthy_nodes;  // How each node failed the health check.
};

// Describes a worker for an error message, as in "rank 1 on node7 (process 4242) at step 96".
std::string DescribeWorker(int rank, const WorkerState& worker);

// Returns the rank that has been silent longest, or nullopt if that rank has not joined yet or was
// heard within the last two seconds.
std::optional<int> LongestSilentRank(std::span<const WorkerState> workers);

// Returns the ranks that never joined, or that fell silent before the others.
std::vector<int> QuietRanks(std::span<const WorkerState> workers);

// Returns a failure if a worker has missed its deadline to join, to send a heartbeat, to write its
// checkpoint shard or to make progress. Otherwise the result's status is OK.
AttemptResult CheckDeadlines(std::span<const WorkerState> workers, const TimeoutConfig& timeouts);

// Explains a failure that `rank` reported. If `rank` was only waiting for its peers, the result
// names the rank that it was waiting for, or no rank if that is unclear.
AttemptResult ExplainFailure(int rank, const WorkerFailure& failure,
                             std::span<const WorkerState> workers);

// Explains why the launcher (srun or mpirun) exited with an error. The launcher's `log` usually
// says which rank died; if it does not, the message quotes the end of the log.
AttemptResult ExplainExit(int exit_code, std::span<const WorkerState> workers, const Path& log);

}  // namespace drover
