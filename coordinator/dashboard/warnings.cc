#include "coordinator/dashboard/warnings.h"

#include <algorithm>

#include "artifacts/cost_model.h"
#include "common/console.h"
#include "coordinator/reporting/eta.h"
#include "coordinator/run/run_status.h"

namespace drover::dashboard {
namespace {

using absl::StrFormat;

// docs/dashboard.md gives these, and web/workers.js colours the ranks by the first two.
constexpr double kSlowShareOfMedian = 0.7;
constexpr double kSilentSeconds = 5;
constexpr double kStarvedShareOfTime = 0.15;
constexpr size_t kStepsCheckedForSkips = 200;
constexpr int64_t kSpareBytes = 100'000'000;

std::string Others(int64_t count) {
  if (count == 2) return " So is one other rank.";
  return count > 2 ? StrFormat(" So are %d other ranks.", count - 1) : "";
}

// Each of these returns a message, or "" if all is well.

std::string Plateau(const Curves& curves) {
  const std::span<const float> gains = curves.eval().Last("context_gain", 2);
  return gains.size() == 2 && IsOnPlateau(gains[0], gains[1]) ? kPlateauWarning : "";
}

std::string SlowRank(const Job& job, const RunStatus& status) {
  std::vector<double> speeds;
  const WorkerStatus* slowest = nullptr;
  for (const WorkerStatus& worker : status.workers()) {
    if (worker.tokens_per_second() == 0) continue;
    speeds.push_back(worker.tokens_per_second());
    if (slowest == nullptr || speeds.back() < slowest->tokens_per_second()) slowest = &worker;
  }
  if (slowest == nullptr) return "";
  std::ranges::sort(speeds);
  const double typical = speeds[speeds.size() / 2];
  const int64_t slow =
      std::ranges::lower_bound(speeds, kSlowShareOfMedian * typical) - speeds.begin();
  if (slow == 0) return "";
  return StrFormat("Rank %d on %s is slow, at %.0f%% of the usual speed.%s %s", slowest->rank(),
                   slowest->host(), 100 * speeds[0] / typical, Others(slow),
                   job.recovery().rebalance()
                       ? "It is given less to do."
                       : "Every step waits for it. Check the node, or set recovery.rebalance.");
}

std::string SilentRank(const Job& job, const RunStatus& status) {
  const double limit = job.timeouts().silence_seconds();
  const auto is_silent = [&](const WorkerStatus& worker) {
    return worker.silent_seconds() > std::min(kSilentSeconds, limit / 2);
  };
  const auto first = std::ranges::find_if(status.workers(), is_silent);
  if (first == status.workers().end()) return "";
  return StrFormat("Rank %d on %s is silent, for %s so far.%s After %s the workers start again.",
                   first->rank(), first->host(), HumanSeconds(first->silent_seconds()),
                   Others(std::ranges::count_if(status.workers(), is_silent)), HumanSeconds(limit));
}

std::string Starved(const RunStatus& status) {
  const auto worst = std::ranges::max_element(status.workers(), {}, &WorkerStatus::data_wait_share);
  if (worst == status.workers().end() || worst->data_wait_share() < kStarvedShareOfTime) return "";
  return StrFormat(
      "Rank %d on %s waits for data %.0f%% of the time. Put the data on faster "
      "storage, or give each worker more cores.",
      worst->rank(), worst->host(), 100 * worst->data_wait_share());
}

std::string SkippedSteps(const Curves& curves) {
  const std::span<const float> recent = curves.train().Last("skipped", kStepsCheckedForSkips);
  // In fp16, an overflow now and then is how the loss scale is kept high.
  if (Sum(recent) == Sum(curves.train().Last("overflowed", kStepsCheckedForSkips))) return "";
  return StrFormat(
      "%.0f of the last %d steps were skipped, as their loss or gradient was not "
      "finite. If that goes on, lower the learning rate.",
      Sum(recent), recent.size());
}

std::string NoCheckpoint(const Job& job, const RunStatus& status, const Curves& curves) {
  const int64_t unsaved = std::max<int64_t>(0, status.step() - status.saved_step());
  const double seconds = Sum(curves.train().Last("seconds", unsaved));
  const double usual = 60 * std::max(5.0, job.checkpoint().every_minutes());
  if (!IsLive(status) || unsaved < 2 || seconds < 3 * usual) return "";
  return StrFormat(
      "The last %s of training are not in any checkpoint. Try \"Save now\", and check "
      "the storage.",
      HumanSeconds(seconds));
}

std::string DiskFull(const Job& job, const RunStatus& status, int64_t free_bytes) {
  const int64_t checkpoint = CheckpointBytes(job.model());
  if (!IsLive(status) || free_bytes > (3 * checkpoint) + kSpareBytes) return "";
  return StrFormat("The disk is nearly full: %s are free, and a checkpoint takes %s.",
                   HumanBytes(free_bytes), HumanBytes(checkpoint));
}

}  // namespace

Json Warnings(const Job& job, const RunStatus& status, const Curves& curves, int64_t free_bytes) {
  const std::pair<const char*, std::string> checks[] = {
      {"silent_rank", SilentRank(job, status)},
      {"disk_full", DiskFull(job, status, free_bytes)},
      {"no_checkpoint", NoCheckpoint(job, status, curves)},
      {"skipped_steps", SkippedSteps(curves)},
      {"plateau", Plateau(curves)},
      {"slow_rank", SlowRank(job, status)},
      {"starved", Starved(status)},
  };
  Json warnings = Json::array();
  for (const auto& [kind, message] : checks) {
    if (!message.empty()) warnings.push_back({{"kind", kind}, {"message", message}});
  }
  return warnings;
}

}  // namespace drover::dashboard
