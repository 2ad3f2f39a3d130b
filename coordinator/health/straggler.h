// Straggler detection: finds the ranks that compute much more slowly than the others, and the ranks
// whose heartbeats have stopped. The dashboard's warnings and the colours in its workers table both
// come from here.
//
// This file only reports. balancer.h moves work away from slow ranks, failure_detector.h ends an
// attempt when a rank misses a deadline, and hang_detector.h ends one in which all ranks are stuck.
#pragma once

#include <vector>

#include "common/job/job.pb.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// The ranks of a run that need attention. The pointers point into the RunStatus that was examined.
// A rank can be in both lists.
struct StragglerReport {
  // Ranks whose throughput is under 70% of the median, slowest first.
  std::vector<const WorkerStatus*> stragglers;

  // Ranks that have sent no heartbeat for 5 seconds, or for half of timeouts.silence_seconds if
  // that is shorter, in the order of RunStatus::workers.
  std::vector<const WorkerStatus*> silent;

  // The median throughput of the ranks that have reported one, or 0 if none has. Of an even number
  // of ranks it is the faster of the middle two, so that one of two ranks can be a straggler.
  double median_tokens_per_second = 0;
};

// Examines the workers of `status`, which must outlive the result. A rank's throughput counts only
// the time in which it computes, so a rank that waits for a straggler does not look slow itself.
StragglerReport FindStragglers(const RunStatus& status, const TimeoutConfig& timeouts);

}  // namespace drover
