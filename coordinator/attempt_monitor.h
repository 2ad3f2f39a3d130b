#pragma once

#include <string>
#include <vector>

#include "cluster/launch/liveness_pipe.h"
#include "common/process.h"
#include "coordinator/checkpoint/publisher.h"
#include "coordinator/health/balancer.h"
#include "coordinator/health/hang_detector.h"
#include "coordinator/health/health.h"
#include "coordinator/reporting/metrics_log.h"
#include "coordinator/reporting/progress_printer.h"
#include "coordinator/reporting/status_reporter.h"
#include "coordinator/rpc/service.h"
#include "coordinator/run/attempt.h"

namespace drover {

// Watches one launch of the workers: records what they report, passes orders on, and notices when
// something is wrong. What to do about that is the supervisor's business. Not thread-safe.
class AttemptMonitor {
 public:
  // All of these must outlive the watch.
  struct Parts {
    const RunDir& run;
    const std::string& series;
    Attempt& attempt;  // The watch keeps its `step` and `saved_step` up to date.
    Service& service;
    MetricsLog& metrics;
    Publisher& publisher;
    StatusReporter& reporter;
    LivenessPipe& liveness;
  };

  explicit AttemptMonitor(const Parts& parts);

  // OK if the workers ended in good order, at the last step or on being stopped; and also as soon
  // as a new rollback makes their work moot. They may still be running.
  AttemptResult UntilEnd(Process& launcher, const Path& log);

 private:
  AttemptResult Follow(Process& launcher, const Path& log);
  AttemptResult Diagnose(const RankedEvent& failure, Process& launcher, const Path& log);
  absl::Status Handle(int rank, const Event& event);
  absl::Status Publish(int rank, const ShardWritten& written);
  absl::Status GiveOrders();
  void SaveOnRequest();
  void Rebalance(const std::vector<WorkerState>& workers);
  void Show(const std::vector<WorkerState>& workers);

  Parts parts_;
  const Job& job_;
  ProgressPrinter progress_printer_;
  Balancer balancer_;
  HangDetector hang_detector_;
  std::vector<Ready> ready_;  // By rank.
  bool stopping_ = false;
};

}  // namespace drover
