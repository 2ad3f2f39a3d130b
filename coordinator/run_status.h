// What state a run is in, told through its directory alone.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>

#include "common/run_dir.h"
#include "coordinator/records.pb.h"

namespace drover {

namespace state {
// Live: something is, or will be, writing the run.
inline constexpr const char* kQueued = "queued";
inline constexpr const char* kStarting = "starting";
inline constexpr const char* kRunning = "running";
inline constexpr const char* kRecovering = "recovering";
inline constexpr const char* kStopping = "stopping";
// Ended.
inline constexpr const char* kFinished = "finished";
inline constexpr const char* kStopped = "stopped";
inline constexpr const char* kDiverged = "diverged";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kLost = "lost";  // The coordinator died without a word.
}  // namespace state

absl::Status CheckIsRun(const RunDir& run);

bool IsLive(const RunStatus& status);

// What the last coordinator wrote, which may no longer be true. Empty if none has.
RunStatus LastWrittenStatus(const RunDir& run);

// The same, corrected by what has become of that coordinator and of the run's Slurm job. No two
// clocks are compared: a coordinator on another host is watched until it writes, or for 8 seconds.
absl::StatusOr<RunStatus> ReadStatus(const RunDir& run);

// Refuses a run that another process is writing, or that another Slurm job is about to.
absl::Status CheckNoOtherWriter(const RunDir& run);

// Keeps status.json fresh from a thread of its own, for as long as `attempt` is the run's newest.
// A write that fails is dropped, as the next one replaces it. Thread-safe.
class StatusBoard {
 public:
  explicit StatusBoard(RunDir run);
  ~StatusBoard();  // Writes once more.

  // Nothing is written until `change` has set an attempt.
  void Update(const std::function<void(RunStatus&)>& change);

  // Does not wait for the thread's next turn.
  void Write();

 private:
  RunDir run_;
  std::mutex mutex_;  // Never held during a write.
  std::mutex writing_;
  RunStatus status_;
  std::jthread writer_;
};

}  // namespace drover
