#include "coordinator/run/attempt.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <vector>

#include "artifacts/checkpoint/checkpoint.h"
#include "common/host.h"
#include "common/manifest_io.h"
#include "coordinator/run/run_status.h"

namespace drover {
namespace {

absl::Status TakenOver(const RunDir& run) {
  return Superseded("another process has taken over %s, so this one stops", run.root().string());
}

// Whether `path` is a JSON object with a format_version, as each of Drover's records is.
bool IsRecord(const Path& path) {
  Rollback any;
  return ParseManifest(path, INT_MAX, any).ok();
}

// Whether the folder holds files that only Drover would have written. A subfolder called attempts/
// proves nothing, since a folder of the user's may have one too.
bool HasOwnRecords(const RunDir& run) {
  const std::vector<int64_t> steps = CheckpointSteps(run).value_or(std::vector<int64_t>());
  return IsRecord(run.attempts().record(run.attempts().size())) || IsRecord(run.settings()) ||
         IsRecord(run.status()) ||
         (IsFolder(run.control_requests()) && IsFolder(run.logs()) &&
          IsFolder(run.checkpoints())) ||
         std::ranges::any_of(steps, [&](int64_t step) {
           return ReadCheckpointManifest(run.checkpoint(step)).ok();
         });
}

// Whether `folder` holds nothing but empty folders and unfinished files, which a first command that
// failed may have left.
bool IsEmpty(const Path& folder) {
  const absl::StatusOr<std::vector<Path>> entries = ListFolder(folder);
  return entries.ok() && std::ranges::all_of(*entries, [](const Path& entry) {
           return entry.filename() == "lost+found" ||
                  entry.extension().string().starts_with(".partial") ||
                  (IsFolder(entry) && IsEmpty(entry));
         });
}

}  // namespace

absl::Status CheckIsRunOrEmpty(const RunDir& run) {
  if (!Exists(run.root()) || (run.exists() && HasOwnRecords(run)) || IsEmpty(run.root())) {
    return absl::OkStatus();
  }
  return BadInput(
      "%s exists and is not a run directory, and Drover overwrites nothing. Choose a new or empty "
      "folder.",
      run.root().string());
}

int NewestAttempt(const RunDir& run) {
  return std::max(run.attempts().size(), LastWrittenStatus(run).attempt());
}

absl::Status ClaimAttempt(const RunDir& run, int number, AttemptRecord record) {
  RETURN_IF_ERROR(run.CheckNotMoved());
  record.set_format_version(kAttemptVersion);
  record.set_host(HostName());
  record.set_pid(::getpid());
  absl::Status claimed = run.attempts().Add(number, ManifestText(record), /*owner_only=*/true);
  if (absl::IsAlreadyExists(claimed)) return TakenOver(run);
  if (claimed.ok()) run.RememberIdentity();
  if (claimed.ok() || number > 1) return claimed;
  return BadInput("cannot write to %s (%s). Choose another --run-dir.", run.root().string(),
                  claimed.message());
}

absl::Status CheckStillNewest(const RunDir& run, int number) {
  RETURN_IF_ERROR(run.CheckNotMoved());
  return Exists(run.attempts().record(number + 1)) ? TakenOver(run) : absl::OkStatus();
}

bool HasRollbackSince(const RunDir& run, const CheckpointManifest& checkpoint) {
  return Exists(run.rollbacks().record(checkpoint.rollbacks() + 1));
}

RetryState RetryStateOf(const RunDir& run, int number, const std::string& series) {
  const auto record = ReadManifest<AttemptRecord>(run.attempts().record(number), kAttemptVersion);
  if (record.ok() && record->retry_state().series() == series) return record->retry_state();
  RetryState retry_state;
  retry_state.set_series(series);
  return retry_state;
}

RetryState WithNextAttempt(RetryState retry_state, int64_t start_step, int rollbacks) {
  const bool progress =
      start_step > retry_state.start_step() || rollbacks != retry_state.rollbacks();
  retry_state.set_attempts(progress ? 1 : retry_state.attempts() + 1);
  retry_state.set_start_step(start_step);
  retry_state.set_rollbacks(rollbacks);
  return retry_state;
}

}  // namespace drover
