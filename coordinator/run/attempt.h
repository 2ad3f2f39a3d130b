// Each launch of a run's workers is a numbered attempt, claimed by creating its record exclusively.
// Only the newest may publish. This needs no file lock and compares no clocks.
#pragma once

#include <cstdint>
#include <string>

#include "common/run_dir.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// An attempt, and how far it has come.
struct Attempt {
  int number = 0;
  CheckpointManifest start;  // As FindStart gives it.
  int64_t step = 0;          // The last that was taken.
  int64_t saved_step = 0;
};

// Refuses a folder that holds something other than a run.
absl::Status CheckIsRunOrEmpty(const RunDir& run);

// The highest number that an attempt has had, even if its record is lost, or 0.
int NewestAttempt(const RunDir& run);

// `record` needs its address, token and streak. AlreadyExists if another process took `number`.
// If not even the first can be written, the folder is a bad choice, and the result is BadInput.
absl::Status ClaimAttempt(const RunDir& run, int number, AttemptRecord record);

// AlreadyExists if another process has claimed a later attempt, or the run is no longer in its
// place.
absl::Status CheckStillNewest(const RunDir& run, int number);

// Whether a rollback has been recorded that `checkpoint` does not know of.
bool HasRollbackSince(const RunDir& run, const CheckpointManifest& checkpoint);

// The streak of attempt `number` if it belongs to `series`, and otherwise an empty one.
RetryState RetryStateOf(const RunDir& run, int number, const std::string& series);

// With one more attempt. A later checkpoint or a rollback starts a new streak.
RetryState Extend(RetryState retry_state, int64_t start_step, int rollbacks);

}  // namespace drover
