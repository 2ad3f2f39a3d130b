#include "coordinator/health/hang_detector.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr size_t kStepsRemembered = 21;

bool IsWaiting(const WorkerState& worker) {
  const Heartbeat& beat = worker.heartbeat;
  return worker.joined &&
         (beat.use() == USE_PEERS || beat.reductions_started() > beat.reductions_queued());
}

// The ranks whose `count` is the lowest, or none if all have the same.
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

AttemptResult Explain(std::span<const WorkerState> workers, double limit, std::string_view source) {
  const std::string what =
      absl::StrFormat("every rank has waited for the others for %.0f seconds (%s)", limit, source);
  const Laggards queuing(workers, &Heartbeat::reductions_queued);
  const Laggards finishing(workers, &Heartbeat::reductions_finished);
  const Laggards& behind = queuing.ranks.empty() ? finishing : queuing;
  if (behind.ranks.empty()) {
    return {.status = Failure("%s at step %d. Each has queued %d reductions and finished %d, so a "
                              "link may be broken.",
                              what, workers[0].heartbeat.step(), queuing.lowest, finishing.lowest),
            .hung = true};
  }
  const int rank = behind.ranks[0];
  const bool on_one_host = std::ranges::all_of(
      behind.ranks, [&](int other) { return workers[other].host == workers[rank].host; });
  const std::string more =
      behind.ranks.size() > 1 ? absl::StrCat(", like ", behind.ranks.size() - 1, " more,") : "";
  return {.status =
              Failure("%s. %s%s has %s %d reductions, and others %d.", what,
                      DescribeWorker(rank, workers[rank]), more,
                      queuing.ranks.empty() ? "finished" : "queued", behind.lowest, behind.highest),
          .rank = on_one_host ? std::optional(rank) : std::nullopt,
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
  return std::max(floor,
                  {kSteps * sorted[sorted.size() / 2], absl::StrCat(kSteps, " typical steps")});
}

AttemptResult HangDetector::Check(std::span<const WorkerState> workers, double elapsed) {
  int64_t progress = 0;
  for (const WorkerState& worker : workers) {
    const Heartbeat& beat = worker.heartbeat;
    progress += beat.step() + beat.reductions_queued() + beat.reductions_finished();
  }
  // A silent rank has a deadline of its own, which names it.
  const bool all_wait = std::exchange(progress_, progress) == progress &&
                        std::ranges::all_of(workers, IsWaiting) && !QuietRank(workers);
  waited_ = all_wait ? waited_ + elapsed : 0;
  // A rank that has gone from one wait to another has made progress too.
  for (const WorkerState& worker : workers) waited_ = std::min(waited_, worker.stalled_seconds);
  const auto [limit, source] = Limit();
  return waited_ > limit ? Explain(workers, limit, source) : AttemptResult();
}

}  // namespace drover
