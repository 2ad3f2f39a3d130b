#pragma once

#include <string>
#include <vector>

#include "cluster/launch/process.h"
#include "cluster/launch/pulse.h"
#include "coordinator/attempt.h"
#include "coordinator/balancer.h"
#include "coordinator/bulletin.h"
#include "coordinator/hang_detector.h"
#include "coordinator/health.h"
#include "coordinator/metrics_log.h"
#include "coordinator/narrator.h"
#include "coordinator/publisher.h"
#include "coordinator/service.h"

namespace drover {

// Watches one launch of the workers: records what they report, passes orders on, and notices when
// something is wrong. What to do about that is the supervisor's business. Not thread-safe.
class Watch {
 public:
  // All of these must outlive the watch.
  struct Parts {
    const RunDir& run;
    const std::string& series;
    Attempt& attempt;  // The watch keeps its `step` and `saved_step` up to date.
    Service& service;
    MetricsLog& metrics;
    Publisher& publisher;
    Bulletin& bulletin;
    Pulse& pulse;
  };

  explicit Watch(const Parts& parts);

  // OK if the workers ended in good order, at the last step or on being stopped; and also as soon
  // as a new rollback makes their work moot. They may still be running.
  Ending UntilEnd(Process& launcher, const Path& log);

 private:
  Ending Follow(Process& launcher, const Path& log);
  Ending Diagnose(const RankedEvent& failure, Process& launcher, const Path& log);
  absl::Status Handle(int rank, const Event& event);
  absl::Status Publish(int rank, const ShardWritten& written);
  absl::Status GiveOrders();
  void SaveOnRequest();
  void Rebalance(const std::vector<WorkerState>& workers);
  void Show(const std::vector<WorkerState>& workers);

  Parts parts_;
  const Job& job_;
  Narrator narrator_;
  Balancer balancer_;
  HangDetector hang_detector_;
  std::vector<Ready> ready_;  // By rank.
  bool stopping_ = false;
};

}  // namespace drover
