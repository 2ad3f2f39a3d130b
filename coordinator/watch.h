#pragma once

#include <string>

#include "cluster/launch/process.h"
#include "cluster/launch/pulse.h"
#include "coordinator/balancer.h"
#include "coordinator/health.h"
#include "coordinator/metrics_log.h"
#include "coordinator/narrator.h"
#include "coordinator/publisher.h"
#include "coordinator/run_status.h"
#include "coordinator/timesheet.h"

namespace drover {

// Watches one launch of the workers: records what they report, passes orders on, and notices when
// something is wrong. What to do about that is the supervisor's business.
class Watch {
 public:
  // All of these must outlive the watch.
  struct Parts {
    const RunDir& run;
    const CheckpointManifest& start;
    int attempt;
    const std::string& series;
    Service& service;
    MetricsLog& metrics;
    Publisher& publisher;
    StatusBoard& board;
    Timesheet& timesheet;
    Pulse& pulse;
  };

  explicit Watch(const Parts& parts);

  // OK if the workers ended in good order, at the last step or on being stopped; and also as soon
  // as a new rollback makes their work moot. They may still be running.
  Ending UntilEnd(Process& launcher, const Path& log);

  // The last step that was taken.
  int64_t step() const { return step_; }

 private:
  Ending Diagnose(const RankedEvent& failure, Process& launcher, const Path& log);
  absl::Status Handle(int rank, const Event& event);
  absl::Status GiveOrders();
  void Rebalance(const std::vector<WorkerState>& workers);
  void Show(const std::vector<WorkerState>& workers);

  Parts parts_;
  const Job& job_;
  Narrator narrator_;
  Balancer balancer_;
  std::vector<Ready> ready_;  // By rank.
  int64_t step_;
  bool stopping_ = false;
};

}  // namespace drover
