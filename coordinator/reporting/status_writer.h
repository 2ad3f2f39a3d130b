// Rewrites status.json in the background. The rewrites also show other processes that the
// coordinator is alive.
#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"
#include "coordinator/run/worker_list.h"

namespace drover {

// Writes status.json several times a second from its own thread, for as long as the status's
// attempt is the run's newest. A failed write is ignored, because the next one replaces it. A small
// reserve file is deleted when the disk fills up, which frees the space to report that.
// Thread-safe.
class StatusWriter {
 public:
  explicit StatusWriter(RunDir run);
  ~StatusWriter();  // Writes the status one last time.

  // Applies `change` to the status under a lock. Nothing is written until the status has an attempt
  // number.
  void Update(const std::function<void(RunStatus&)>& change);

  // Writes the status now, on the calling thread.
  void Write();

 private:
  Path reserve_path() const { return run_.root() / "status.reserve"; }

  const RunDir run_;
  // Serializes writes, so that an older status never replaces a newer one. Locked before mutex_.
  std::mutex write_mutex_;
  bool has_written_ = false;      // Guarded by write_mutex_.
  WorkerListWriter worker_list_;  // Guarded by write_mutex_.
  std::mutex mutex_;              // Guards status_. Never held during a write.
  RunStatus status_;
  std::jthread thread_;  // Declared last, so that it stops before the other members are destroyed.
};

}  // namespace drover
