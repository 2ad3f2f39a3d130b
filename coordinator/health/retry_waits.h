#pragma once

#include <string>

#include "cluster/launch/liveness_pipe.h"
#include "coordinator/resume/resume.h"

namespace drover {

// What the supervisor waits for between attempts. Each wait has a deadline, ends early when a stop
// is wanted, and keeps the pulse going so that the guard does not take it for a freeze.
class RetryWaits {
 public:
  // `pulse` must outlive this object.
  RetryWaits(RunDir run, std::string series, LivenessPipe& liveness)
      : run_(std::move(run)), series_(std::move(series)), liveness_(liveness) {}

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
  LivenessPipe& liveness_;
};

}  // namespace drover
