#pragma once

#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "common/job/job.pb.h"
#include "coordinator/dashboard/curves.h"
#include "coordinator/run/status_follower.h"

namespace drover::dashboard {

// One run as the API of docs/dashboard.md shows it, read from its directory alone. Each call reads
// only what is new. Thread-safe.
class RunView {
 public:
  RunView(const RunDir& run, std::string name);

  const RunDir& run() const { return run_; }
  const std::string& name() const { return name_; }

  absl::StatusOr<RunStatus> Status();

  // The answers to /api/runs/N, its /curves and its /trust. The first fails without a job.yaml.
  absl::StatusOr<Json> Overview();
  Json CurvesIn(Range steps, int64_t points);
  Json TrustRatios();

 private:
  // These require the lock.
  absl::Status RefreshJob();
  void RefreshEvents();
  void RefreshDetails();
  Json Pace(const RunStatus& status) const;
  Json Marks(const RunStatus& status) const;

  const RunDir run_;
  const std::string name_;

  std::mutex mutex_;  // Guards all below.
  StatusFollower status_;
  Curves curves_;
  std::string job_text_;
  Job job_;

  LineFollower event_lines_;
  std::deque<Json> events_;
  std::vector<Json> restarts_;  // A mark for each start and rollback.

  LineFollower detail_lines_;
  std::vector<Json> trust_ratios_;
  Json guesses_;
};

}  // namespace drover::dashboard
