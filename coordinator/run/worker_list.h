// Keeps status.json small in a run with many workers. Their whole list then goes into workers.json,
// which is rewritten less often, and status.json lists only those that have been silent longest.
#pragma once

#include "common/clock.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// Writes workers.json. Not thread-safe.
class WorkerListWriter {
 public:
  // Does nothing to a `status` with few workers. From any other, it removes most workers, after it
  // has written them all to workers.json if that is due.
  void Abridge(const RunDir& run, RunStatus& status);

 private:
  Stopwatch since_written_;
  int written_attempt_ = 0;
  int written_workers_ = 0;
};

// Returns `status` with the workers that Abridge removed, as workers.json last had them.
RunStatus WithAllWorkers(const RunDir& run, RunStatus status);

}  // namespace drover
