#include "coordinator/health/straggler.h"

#include <algorithm>

namespace drover {
namespace {

// docs/dashboard.md gives both thresholds.
constexpr double kStragglerShareOfMedian = 0.7;
constexpr double kSilentAfterSeconds = 5;

}  // namespace

StragglerReport FindStragglers(const RunStatus& status, const TimeoutConfig& timeouts) {
  // A silent rank should be reported before timeouts.silence_seconds ends the attempt.
  const double silent_after = std::min(kSilentAfterSeconds, timeouts.silence_seconds() / 2.0);
  StragglerReport report;
  std::vector<const WorkerStatus*> measured;
  for (const WorkerStatus& worker : status.workers()) {
    if (worker.silent_seconds() > silent_after) report.silent.push_back(&worker);
    if (worker.tokens_per_second() > 0) measured.push_back(&worker);
  }
  if (measured.empty()) return report;

  std::ranges::stable_sort(measured, {}, &WorkerStatus::tokens_per_second);
  report.median_tokens_per_second = measured[measured.size() / 2]->tokens_per_second();
  const auto first_healthy =
      std::ranges::lower_bound(measured, kStragglerShareOfMedian * report.median_tokens_per_second,
                               {}, &WorkerStatus::tokens_per_second);
  report.stragglers.assign(measured.begin(), first_healthy);
  return report;
}

}  // namespace drover
