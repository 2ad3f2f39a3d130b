#include "artifacts/checkpoint/last_save.h"

#include "artifacts/checkpoint/rollbacks.h"
#include "common/manifest_io.h"

namespace drover {
namespace {

constexpr int kLastSaveVersion = 2;

// Reads saved.json. If that is unreadable, falls back to the same keys in status.json, which is
// less reliable because it is rewritten without fsync.
LastSave ReadLastSave(const RunDir& run) {
  const auto record = ReadManifest<LastSave>(run.last_save(), kLastSaveVersion);
  return record.ok() ? *record
                     : ReadManifest<LastSave>(run.status(), kLastSaveVersion).value_or(LastSave());
}

}  // namespace

absl::Status RecordLastSave(const RunDir& run, const CheckpointManifest& checkpoint) {
  RETURN_IF_ERROR(run.CheckNotMoved());
  LastSave record;
  record.set_format_version(kLastSaveVersion);
  record.set_saved_step(checkpoint.step());
  record.set_rollbacks(checkpoint.rollbacks());
  return WriteManifest(run.last_save(), record);
}

absl::StatusOr<int64_t> LastSavedStep(const RunDir& run, std::span<const Rollback> rollbacks) {
  const LastSave last = ReadLastSave(run);
  const int known = static_cast<int>(rollbacks.size());
  // A higher count means a missing record, unless a rollback was recorded after the caller read
  // `rollbacks`.
  if (last.rollbacks() > known && !Exists(run.rollbacks().record(known + 1))) {
    return MissingRollbackError(run, known + 1);
  }
  return known > 0 && last.rollbacks() < known ? rollbacks.back().to_step() : last.saved_step();
}

bool IsRollbackPending(const RunDir& run, std::span<const Rollback> rollbacks) {
  return !rollbacks.empty() && ReadLastSave(run).rollbacks() < std::ssize(rollbacks);
}

}  // namespace drover
