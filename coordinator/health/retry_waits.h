#pragma once

#include <string>

#include "cluster/launch/pulse.h"
#include "coordinator/resume.h"

namespace drover {

// What the supervisor waits for between attempts. Each wait has a deadline, ends early when a stop
// is wanted, and keeps the pulse going so that the guard does not take it for a freeze.
class Waits {
 public:
  // `pulse` must outlive this object.
  Waits(RunDir run, std::string series, Pulse& pulse)
      : run_(std::move(run)), series_(std::move(series)), pulse_(pulse) {}

  void Pause(double seconds) const;

  // FindStart, tried again for up to timeouts.storage_seconds: it follows failures, and so has to
  // outlast those of the storage.
  absl::StatusOr<CheckpointManifest> ForStart(const RunRequest& request) const;

  // Returns once the disk has room for a checkpoint. A new run is refused at once, and any other
  // after timeouts.storage_seconds. Only writing shows a quota, so `test_quota` writes that much.
  absl::Status ForSpace(const Job& job, bool is_new_run, bool test_quota) const;

 private:
  RunDir run_;
  std::string series_;
  Pulse& pulse_;
};

}  // namespace drover
