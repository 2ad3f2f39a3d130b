#include "coordinator/health/health.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "cluster/launch/launcher.h"

namespace drover {
namespace {

// Heartbeats are at most a second apart.
constexpr double kNoticeableSilence = 2;

absl::Status CheckWorker(const WorkerState& worker, const TimeoutConfig& timeouts) {
  const auto late = [](const std::string& what, double limit, const char* key) {
    return Failure("%s for %g seconds (timeouts.%s_seconds)", what, limit, key);
  };
  if (!worker.joined) {
    if (worker.silent_seconds <= timeouts.start_seconds()) return absl::OkStatus();
    return late("has not started", timeouts.start_seconds(), "start");
  }
  if (worker.silent_seconds > timeouts.silence_seconds()) {
    return late("has been silent", timeouts.silence_seconds(), "silence");
  }
  if (worker.writing_seconds > timeouts.storage_seconds()) {
    return late(absl::StrCat("has been writing checkpoint ", worker.heartbeat.writing_step()),
                timeouts.storage_seconds(), "storage");
  }
  // A rank that waits for the others gives up by itself, unless it is stuck inside a library.
  const TimeCategory use = worker.heartbeat.use();
  const auto [limit, key] =
      use == USE_DATA || use == USE_SAVING ? std::pair(timeouts.storage_seconds(), "storage")
      : use == USE_PEERS                   ? std::pair(timeouts.collective_seconds(), "collective")
                                           : std::pair(timeouts.stall_seconds(), "stall");
  const double grace = use == USE_PEERS ? timeouts.silence_seconds() : 0;
  if (worker.stalled_seconds <= limit + grace) return absl::OkStatus();
  return late("has been " + worker.heartbeat.activity(), limit, key);
}

}  // namespace

std::string DescribeWorker(int rank, const WorkerState& worker) {
  if (!worker.joined) return absl::StrCat("rank ", rank);
  const int64_t step = worker.heartbeat.step();
  return absl::StrFormat("rank %d on %s (process %d) %s", rank, worker.host, worker.pid,
                         step > 0 ? absl::StrCat("at step ", step) : "while starting");
}

std::optional<int> QuietRank(std::span<const WorkerState> workers) {
  const auto quietest = std::ranges::max_element(workers, {}, &WorkerState::silent_seconds);
  if (!quietest->joined || quietest->silent_seconds < kNoticeableSilence) return std::nullopt;
  return static_cast<int>(quietest - workers.begin());
}

AttemptResult CheckDeadlines(std::span<const WorkerState> workers, const TimeoutConfig& timeouts) {
  AttemptResult ending;
  for (int rank = 0; rank < std::ssize(workers); ++rank) {
    const WorkerState& worker = workers[rank];
    const absl::Status late = CheckWorker(worker, timeouts);
    if (late.ok()) continue;
    // Of several, the one that fell silent first is the likeliest cause.
    if (ending.rank && workers[*ending.rank].silent_seconds >= worker.silent_seconds) continue;
    ending = {Failure("%s %s", DescribeWorker(rank, worker), late.message()), rank};
  }
  // MPI starts all or none, so the first that is missing need not be the cause.
  if (ending.rank && !workers[*ending.rank].joined) ending.rank.reset();
  return ending;
}

AttemptResult ExplainFailure(int rank, const WorkerFailure& failure,
                             std::span<const WorkerState> workers) {
  const absl::Status status(static_cast<absl::StatusCode>(failure.code()), failure.message());
  if (IsDiverged(status)) {
    return {.status = status,
            .suspect_steps = {failure.first_suspect_step(), failure.last_suspect_step() + 1}};
  }
  const absl::Status named = Annotate(status, DescribeWorker(rank, workers[rank]));
  if (IsBadInput(status) || IsNodeFault(status) || workers[rank].heartbeat.use() != USE_PEERS ||
      IsOutOfSpace(status)) {
    return {named, rank};
  }
  const auto busy = std::ranges::find_if(workers, [](const WorkerState& worker) {
    return worker.heartbeat.use() != USE_PEERS && worker.stalled_seconds > kNoticeableSilence;
  });
  std::optional<int> awaited = QuietRank(workers);
  if (!awaited && busy != workers.end()) awaited = static_cast<int>(busy - workers.begin());
  if (!awaited) return {named};
  return {Failure("%s held the others up. %s", DescribeWorker(*awaited, workers[*awaited]),
                  named.message()),
          awaited};
}

AttemptResult ExplainExit(int exit_code, std::span<const WorkerState> workers, const Path& log) {
  const std::string output = ReadFile(log).value_or("");
  const std::optional<FailedRank> failed_rank = FindFailedRank(output);
  if (failed_rank && failed_rank->rank < std::ssize(workers)) {
    const char* advice = failed_rank->fate == "Killed" || failed_rank->fate == "Out Of Memory"
                             ? "If memory ran out, lower micro_batch or the workers on a node. "
                             : "";
    return {Failure("%s died (%s). %sSee %s.",
                    DescribeWorker(failed_rank->rank, workers[failed_rank->rank]),
                    failed_rank->fate, advice, log.string()),
            failed_rank->rank};
  }
  constexpr size_t kTailBytes = 1500;
  const std::string tail = output.substr(output.size() - std::min(output.size(), kTailBytes));
  const std::optional<int> quiet = QuietRank(workers);
  return {Failure("the workers ended early, with exit code %d. %sThe end of %s:\n%s", exit_code,
                  quiet ? DescribeWorker(*quiet, workers[*quiet]) + " fell silent first. " : "",
                  log.string(), absl::StripAsciiWhitespace(tail)),
          quiet};
}

}  // namespace drover
