#include "coordinator/reporting/time_breakdown.h"

#include <algorithm>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "coordinator/run/event_log.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

constexpr int kFirstWork = USE_COMPUTE;  // The uses from here on are rank 0's to time.

std::string FigureOf(int use) { return std::string(kTimeUses[use]) + "_seconds_so_far"; }

}  // namespace

TimeBreakdown::TimeBreakdown(const RunStatus& last, const std::string& series, Stopwatch lifetime)
    : before_(last.time().begin(), last.time().end()), lifetime_(lifetime) {
  const std::optional<slurm::JobRun> job = slurm::OwnJob();
  if (job && job != slurm::JobRun{last.slurm_job(), last.slurm_restarts()}) {
    const std::optional<slurm::JobInfo> info = slurm::DescribeJob(job->id).value_or(std::nullopt);
    if (info) before_["queue"] += static_cast<double>(info->queued_seconds);
  } else if (IsLive(last) && last.series() == series) {
    const double born = UnixSeconds() - lifetime_.seconds();
    before_["redone"] += std::max(0.0, born - last.written_at());
  }
}

void TimeBreakdown::StartAttempt(const RunDir& run, int64_t step) {
  before_ = totals();
  accounted_ = lifetime_.seconds();
  attempt_.clear();
  Seconds saved = FiguresOfLast(run, "checkpoint", step);
  if (step > 0 && saved.empty()) return;
  // Without a step beyond it, all that came after the figures was the saving of that checkpoint.
  if (step > 0 && before_["compute"] <= saved[FigureOf(USE_COMPUTE)] + 1e-6) return;
  for (int use = kFirstWork; use <= TimeCategory_MAX; ++use) {
    const double lost = std::max(0.0, before_[kTimeUses[use]] - saved[FigureOf(use)]);
    before_[kTimeUses[use]] -= lost;
    before_["redone"] += lost;
  }
}

void TimeBreakdown::Observe(const google::protobuf::RepeatedField<double>& seconds) {
  for (int use = kFirstWork; use < std::min<int>(seconds.size(), TimeCategory_ARRAYSIZE); ++use) {
    attempt_[kTimeUses[use]] = seconds[use];
  }
}

void TimeBreakdown::CopyTo(RunStatus& status) const {
  for (const auto& [use, seconds] : totals()) (*status.mutable_time())[use] = seconds;
}

TimeBreakdown::Seconds TimeBreakdown::totals() const {
  Seconds totals = before_;
  double rest = lifetime_.seconds() - accounted_;
  for (const auto& [use, seconds] : attempt_) {
    totals[use] += seconds;
    rest -= seconds;
  }
  totals["startup"] += std::max(0.0, rest);
  return totals;
}

TimeBreakdown::Seconds TimeBreakdown::Figures(
    const google::protobuf::RepeatedField<double>& seconds) const {
  Seconds before = before_;
  Seconds figures;
  for (int use = kFirstWork; use < std::min<int>(seconds.size(), TimeCategory_ARRAYSIZE); ++use) {
    figures[FigureOf(use)] = before[kTimeUses[use]] + seconds[use];
  }
  return figures;
}

}  // namespace drover
