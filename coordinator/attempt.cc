#include "coordinator/attempt.h"

#include <unistd.h>

#include <vector>

#include "common/host.h"
#include "common/manifest_io.h"

namespace drover {
namespace {

absl::Status TakenOver(const RunDir& run) {
  return absl::AlreadyExistsError(
      absl::StrFormat("another process has taken over %s, so this one stops", run.root().string()));
}

}  // namespace

absl::Status CheckIsRunOrEmpty(const RunDir& run) {
  if (!Exists(run.root()) || run.exists()) return absl::OkStatus();
  const absl::StatusOr<std::vector<Path>> entries = ListFolder(run.root());
  if (entries.ok() && entries->empty()) return absl::OkStatus();
  return BadInput(
      "%s exists and is not a run directory, and Drover overwrites nothing. Choose a new or empty "
      "folder.",
      run.root().string());
}

absl::Status ClaimAttempt(const RunDir& run, int number, AttemptRecord record) {
  record.set_format_version(kAttemptVersion);
  record.set_host(HostName());
  record.set_pid(::getpid());
  absl::Status claimed = run.attempts().Add(number, ToJson(record), /*owner_only=*/true);
  if (absl::IsAlreadyExists(claimed)) return TakenOver(run);
  if (claimed.ok() || number > 1) return claimed;
  return BadInput("cannot write to %s (%s). Choose another --run-dir.", run.root().string(),
                  claimed.message());
}

absl::Status CheckStillNewest(const RunDir& run, int number) {
  return Exists(run.attempts().record(number + 1)) ? TakenOver(run) : absl::OkStatus();
}

bool HasRollbackSince(const RunDir& run, const CheckpointManifest& checkpoint) {
  return Exists(run.rollbacks().record(checkpoint.rollbacks() + 1));
}

Streak StreakOf(const RunDir& run, int number, const std::string& series) {
  const auto record = ReadManifest<AttemptRecord>(run.attempts().record(number), kAttemptVersion);
  if (record.ok() && record->streak().series() == series) return record->streak();
  Streak streak;
  streak.set_series(series);
  return streak;
}

Streak Extend(Streak streak, int64_t start_step, int rollbacks) {
  const bool progress = start_step > streak.start_step() || rollbacks != streak.rollbacks();
  streak.set_attempts(progress ? 1 : streak.attempts() + 1);
  streak.set_start_step(start_step);
  streak.set_rollbacks(rollbacks);
  return streak;
}

}  // namespace drover
