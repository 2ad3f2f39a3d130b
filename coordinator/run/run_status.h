// What state a run is in, told through its directory alone.
#pragma once

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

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

inline constexpr int kStatusFormatVersion = 1;

// The message of a run that was stopped, and has no failure to tell of.
inline constexpr char kStoppedMessage[] = "stopped";

// Refuses a folder that is not a run directory.
absl::Status CheckIsRun(const RunDir& run);

bool IsLive(const RunStatus& status);

// What the last coordinator wrote, which may no longer be true. Empty if none has.
RunStatus LastWrittenStatus(const RunDir& run);

// The same, corrected by what has become of that coordinator and of the run's Slurm job. No two
// clocks are compared: a coordinator on another host is watched until it writes, or for 8 seconds.
absl::StatusOr<RunStatus> ReadStatus(const RunDir& run);

// Refuses a run that another process is writing, or that another Slurm job is about to.
absl::Status CheckNoOtherWriter(const RunDir& run);

}  // namespace drover
