#include "coordinator/health/hang_detector.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr size_t kStepsRemembered = 21;

// Returns whether the worker is waiting for its peers, or is blocked inside the MPI or NCCL call
// that queues an all-reduce.
bool IsWaiting(const WorkerState& worker) {
  const Heartbeat& heartbeat = worker.heartbeat;
  return worker.joined && (heartbeat.category() == TIME_CATEGORY_PEERS ||
                           heartbeat.all_reduces_started() > heartbeat.all_reduces_queued());
}

// Finds the ranks that have the lowest value of one of the heartbeat's all-reduce counters. `ranks`
// is empty if all ranks have the same value.
struct Laggards {
  Laggards(std::span<const WorkerState> workers, int64_t (Heartbeat::*count)() const) {
    const auto of = [&](const WorkerState& worker) { return (worker.heartbeat.*count)(); };
    const auto [least, most] = std::ranges::minmax_element(workers, {}, of);
    lowest = of(*least);
    highest = of(*most);
    for (int rank = 0; rank < std::ssize(workers) && lowest < highest; ++rank) {
      if (of(workers[rank]) == lowest) ranks.push_back(rank);
    }
  }

  std::vector<int> ranks;
  int64_t lowest = 0;
  int64_t highest = 0;
};

AttemptResult ExplainHang(std::span<const WorkerState> workers, double limit,
                          std::string_view source) {
  const std::string what =
      absl::StrFormat("every rank has waited for the others for %.0f seconds (%s)", limit, source);
  const Laggards queuing(workers, &Heartbeat::all_reduces_queued);
  const Laggards finishing(workers, &Heartbeat::all_reduces_finished);
  const Laggards& behind = queuing.ranks.empty() ? finishing : queuing;
  if (behind.ranks.empty()) {
    return {.status = Failure("%s at step %d. Each has queued %d all-reduces and finished %d, so a "
                              "link may be broken.",
                              what, workers[0].heartbeat.step(), queuing.lowest, finishing.lowest),
            .hung = true};
  }
  const int rank = behind.ranks[0];
  const bool on_one_host = std::ranges::all_of(
      behind.ranks, [&](int other) { return workers[other].host == workers[rank].host; });
  const std::string more =
      behind.ranks.size() > 1 ? absl::StrCat(" (one of ", behind.ranks.size(), " such ranks)") : "";
  return {.status =
              Failure("%s. %s%s has %s %d all-reduces, and others %d.", what,
                      DescribeWorker(rank, workers[rank]), more,
                      queuing.ranks.empty() ? "finished" : "queued", behind.lowest, behind.highest),
          .failed_rank = on_one_host ? std::optional(rank) : std::nullopt,
          .hung = true};
}

}  // namespace

void HangDetector::OnStep(double seconds) {
  step_seconds_.push_back(seconds);
  if (step_seconds_.size() > kStepsRemembered) step_seconds_.pop_front();
}

std::pair<double, std::string> HangDetector::Limit() const {
  const std::pair<double, std::string> floor(timeouts_.hang_seconds(), "timeouts.hang_seconds");
  if (step_seconds_.empty()) {
    return std::max(floor, {timeouts_.stall_seconds(), "timeouts.stall_seconds"});
  }
  std::vector sorted(step_seconds_.begin(), step_seconds_.end());
  std::ranges::sort(sorted);
  return std::max(floor, {kTimeoutInSteps * sorted[sorted.size() / 2],
                          absl::StrCat(kTimeoutInSteps, " typical steps")});
}

AttemptResult HangDetector::Check(std::span<const WorkerState> workers, double elapsed) {
  int64_t progress = 0;
  for (const WorkerState& worker : workers) {
    const Heartbeat& heartbeat = worker.heartbeat;
    progress +=
        heartbeat.step() + heartbeat.all_reduces_queued() + heartbeat.all_reduces_finished();
  }
  // A silent rank is not a hang. Its own deadline will expire, with a message that names it.
  const bool all_wait = std::exchange(progress_, progress) == progress &&
                        std::ranges::all_of(workers, IsWaiting) && !LongestSilentRank(workers);
  waited_seconds_ = all_wait ? waited_seconds_ + elapsed : 0;
  // A rank whose activity changed from one wait to another has made progress too.
  for (const WorkerState& worker : workers)
    waited_seconds_ = std::min(waited_seconds_, worker.stalled_seconds);
  const auto [limit, source] = Limit();
  return waited_seconds_ > limit ? ExplainHang(workers, limit, source) : AttemptResult();
}

}  // namespace drover
