#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "common/run_dir.h"
#include "coordinator/records.pb.h"

namespace drover {

// Keeps status.json fresh from a thread of its own, while its `attempt` is the run's newest.
// A write that fails is dropped, as the next one replaces it. Thread-safe.
class StatusBoard {
 public:
  explicit StatusBoard(RunDir run);
  ~StatusBoard();  // Writes once more.

  // Runs `change` under the lock. Nothing is written until one has set an attempt.
  void Update(const std::function<void(RunStatus&)>& change);

  // Does not wait for the thread's next turn.
  void Write();

 private:
  const RunDir run_;
  std::mutex writing_;  // Keeps an older status from replacing a newer. Taken before mutex_.
  std::mutex mutex_;    // Guards status_. Never held during a write.
  RunStatus status_;
  std::jthread writer_;  // Last, so that it ends before the rest is destroyed.
};

}  // namespace drover
