#include "coordinator/health.h"

#include <csignal>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cluster/launch/mpirun.h"

namespace drover {

std::string DescribeWorker(int rank, const WorkerState& worker) {
  if (!worker.joined) return absl::StrCat("rank ", rank);
  return absl::StrFormat(
      "rank %d on %s (process %d) %s", rank, worker.host, worker.pid,
      worker.step > 0 ? absl::StrCat("at step ", worker.step) : "while starting");
}

absl::Status CheckDeadlines(std::span<const WorkerState> workers, const TimeoutConfig& timeouts) {
  for (int rank = 0; rank < std::ssize(workers); ++rank) {
    const WorkerState& worker = workers[rank];
    const double limit = worker.joined ? timeouts.silence_seconds() : timeouts.start_seconds();
    if (worker.silent_seconds > limit) {
      return Failure("%s has been silent for %g seconds (timeouts.%s_seconds)",
                     DescribeWorker(rank, worker), limit, worker.joined ? "silence" : "start");
    }
    // A rank that waits for the others is not the cause, and has the collective's deadline.
    if (worker.joined && !worker.waiting_for_peers &&
        worker.stalled_seconds > timeouts.stall_seconds()) {
      return Failure(
          "%s has made no progress for %g seconds (timeouts.stall_seconds). Last activity: %s",
          DescribeWorker(rank, worker), timeouts.stall_seconds(), worker.activity);
    }
  }
  return absl::OkStatus();
}

absl::Status ExplainExit(int exit_code, std::span<const WorkerState> workers, const Path& log) {
  const std::string output = ReadFile(log).value_or("");
  const std::optional<int> rank = RankBlamedByMpirun(output);
  const int signal = exit_code - 128;
  if (rank && *rank >= 0 && *rank < std::ssize(workers) && signal > 0) {
    return Failure("%s died of signal %d (%s). %sSee %s.", DescribeWorker(*rank, workers[*rank]),
                   signal, ::strsignal(signal),
                   signal == SIGKILL ? "If memory ran out, lower micro_batch or --workers. " : "",
                   log.string());
  }
  constexpr size_t kTailBytes = 1500;
  const std::string tail = output.substr(output.size() - std::min(output.size(), kTailBytes));
  return Failure("the workers ended early, with exit code %d. The end of %s:\n%s", exit_code,
                 log.string(), absl::StripAsciiWhitespace(tail));
}

}  // namespace drover
