#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <utility>

#include "coordinator/health/health.h"

namespace drover {

// Notices a collective that has stopped without an error: every rank is alive and waits for the
// others, and no reduction finishes. While any rank computes, loads, evaluates or saves, there is
// no hang, and that rank's own deadline applies. Not thread-safe.
class HangDetector {
 public:
  static constexpr int kSteps = 5;

  // `timeouts` must outlive this object.
  explicit HangDetector(const TimeoutConfig& timeouts) : timeouts_(timeouts) {}

  void OnStep(double seconds);

  // Call often, with the seconds since the last call. The result is `hung` once all ranks have
  // waited for kSteps typical steps, and at least for timeouts.hang_seconds. Until a step has been
  // timed, the limit is timeouts.stall_seconds. It blames a rank if the counts of reductions single
  // one out.
  AttemptResult Check(std::span<const WorkerState> workers, double elapsed);

 private:
  // In seconds, and what sets it.
  std::pair<double, std::string> Limit() const;

  const TimeoutConfig& timeouts_;
  std::deque<double> step_seconds_;  // Of the latest steps.
  int64_t progress_ = 0;             // It grows with any rank's steps and reductions.
  double waited_ = 0;
};

}  // namespace drover
