// Each launch of a run's workers is a numbered attempt, which a coordinator claims by exclusively
// creating RUN/attempts/N.json. Only the holder of the newest attempt may publish checkpoints. This
// fences off an older coordinator without file locks, and without comparing clocks across hosts.
#pragma once

#include <cstdint>
#include <string>

#include "common/run_dir.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// An attempt, and how far it has come.
struct Attempt {
  int number = 0;
  CheckpointManifest start;  // The step that the attempt resumes after, and the job it trains.
  int64_t step = 0;          // The last step that the workers have completed.
  int64_t saved_step = 0;    // The step of the newest published checkpoint.
};

// Refuses a folder that holds something other than a run.
absl::Status CheckIsRunOrEmpty(const RunDir& run);

// Returns the number of the run's newest attempt, even if its record is lost, or 0 if it has had
// none.
int NewestAttempt(const RunDir& run);

// Claims attempt `number` by writing `record`, with this process's host and pid added. Returns
// Superseded if another process took the number first. If attempt 1 cannot be written, the result
// is BadInput, since the user must choose another folder.
absl::Status ClaimAttempt(const RunDir& run, int number, AttemptRecord record);

// Returns Superseded if another process has claimed an attempt after `number`, or if the run
// directory has been moved, replaced or deleted.
absl::Status CheckStillNewest(const RunDir& run, int number);

// Whether a rollback has been recorded since `checkpoint` was made.
bool HasRollbackSince(const RunDir& run, const CheckpointManifest& checkpoint);

// Returns the count of attempts without progress that attempt `number` recorded. The count is zero
// if that attempt belongs to another series, which means an earlier command of the user's.
RetryState RetryStateOf(const RunDir& run, int number, const std::string& series);

// Returns `retry_state` with one more attempt counted, which resumes after `start_step`. The count
// starts again at 1 if a later checkpoint or a new rollback has come since the previous attempt.
RetryState WithNextAttempt(RetryState retry_state, int64_t start_step, int rollbacks);

}  // namespace drover
