// Detects a hung collective: every rank is alive and waiting for the others, but no all-reduce
// finishes and none reports an error.
//
// A hang ends the attempt. A straggler (straggler.h) is different: it is slow but makes progress,
// and is only reported. One rank that is stuck or dead is caught by failure_detector.h.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>

#include "coordinator/health/failure_detector.h"

namespace drover {

// Times how long all ranks have been waiting for each other. While any rank computes, loads data,
// evaluates or saves, there is no hang, and that rank's own deadline applies. Not thread-safe.
class HangDetector {
 public:
  static constexpr int kTimeoutInSteps = 5;

  // `timeouts` must outlive this object.
  explicit HangDetector(const TimeoutConfig& timeouts) : timeouts_(timeouts) {}

  // Records the duration of a finished step. The median of recent ones is the "typical step".
  void OnStep(double seconds);

  // Call this often, passing the seconds `elapsed` since the last call. The result is `hung` once
  // all ranks have waited for kTimeoutInSteps typical steps, and at least for
  // timeouts.hang_seconds. Until a step has been timed, timeouts.stall_seconds takes the place of
  // the typical steps. The result names a failed rank if the ranks that are behind in their
  // all-reduces share one host.
  AttemptResult Check(std::span<const WorkerState> workers, double elapsed);

 private:
  // Returns the timeout in seconds, and the name of what determines it, for the error message.
  std::pair<double, std::string> Limit() const;

  const TimeoutConfig& timeouts_;
  std::deque<double> step_seconds_;  // The durations of the latest steps.
  int64_t progress_ = 0;  // The sum of all ranks' step and all-reduce counters at the last check.
  double waited_seconds_ = 0;
};

}  // namespace drover
