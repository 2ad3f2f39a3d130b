#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// Keeps status.json fresh from a thread of its own, while its `attempt` is the run's newest.
// A write that fails is dropped, as the next one replaces it. It holds a little space in reserve,
// so that it can still tell of a full disk. Thread-safe.
class StatusWriter {
 public:
  explicit StatusWriter(RunDir run);
  ~StatusWriter();  // Writes once more.

  // Runs `change` under the lock. Nothing is written until one has set an attempt.
  void Update(const std::function<void(RunStatus&)>& change);

  // Does not wait for the thread's next turn.
  void Write();

 private:
  Path reserve() const { return run_.root() / "status.reserve"; }

  const RunDir run_;
  std::mutex writing_;        // Keeps an older status from replacing a newer. Taken before mutex_.
  bool has_written_ = false;  // Guarded by writing_.
  std::mutex mutex_;          // Guards status_. Never held during a write.
  RunStatus status_;
  std::jthread writer_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace drover
