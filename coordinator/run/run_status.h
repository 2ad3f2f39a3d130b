// Works out a run's state from its directory and from Slurm, without contacting its coordinator.
#pragma once

#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// The values of RunStatus.state.
namespace state {
// In these states the run is live: a process is writing it, or a queued job is going to.
inline constexpr const char* kQueued = "queued";
inline constexpr const char* kStarting = "starting";
inline constexpr const char* kRunning = "running";
inline constexpr const char* kRecovering = "recovering";
inline constexpr const char* kStopping = "stopping";
// In these states the run has ended.
inline constexpr const char* kFinished = "finished";
inline constexpr const char* kStopped = "stopped";
inline constexpr const char* kDiverged = "diverged";
inline constexpr const char* kFailed = "failed";
inline constexpr const char* kLost = "lost";  // The coordinator died without recording why.
}  // namespace state

inline constexpr int kStatusFormatVersion = 1;

// RunStatus.message for a run that was stopped and has no failure to report.
inline constexpr char kStoppedMessage[] = "stopped";

// Refuses a folder that is not a run directory.
absl::Status CheckIsRun(const RunDir& run);

bool IsLive(const RunStatus& status);

// Returns status.json as the last coordinator wrote it, which may no longer be true. The result is
// empty if the file is missing or unreadable.
RunStatus LastWrittenStatus(const RunDir& run);

enum class AskSlurm : uint8_t { kYes, kNo };

// Returns status.json, corrected by what has since become of its coordinator and of the run's Slurm
// job. It can block for 8 seconds: hosts' clocks may disagree, so a coordinator on another host
// counts as alive only once it is seen to rewrite the file.
absl::StatusOr<RunStatus> ReadStatus(const RunDir& run, AskSlurm ask_slurm = AskSlurm::kYes);

// Refuses a run that another process is writing, or that another Slurm job is about to write.
absl::Status CheckNoOtherWriter(const RunDir& run);

}  // namespace drover
