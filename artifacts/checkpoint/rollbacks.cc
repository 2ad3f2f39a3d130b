#include "artifacts/checkpoint/rollbacks.h"

#include "common/manifest_io.h"

namespace drover {
namespace {

constexpr int kRollbackVersion = 2;

}  // namespace

absl::StatusOr<std::vector<Rollback>> ReadRollbacks(const RunDir& run) {
  ASSIGN_OR_RETURN(const int count, run.rollbacks().Count());
  std::vector<Rollback> rollbacks;
  for (int number = 1; number <= count; ++number) {
    const absl::Status read =
        ParseManifest(run.rollbacks().record(number), kRollbackVersion, rollbacks.emplace_back());
    if (absl::IsNotFound(read)) return MissingRollbackError(run, number);
    RETURN_IF_ERROR(read);
  }
  return rollbacks;
}

absl::Status MissingRollbackError(const RunDir& run, int number) {
  return Damaged(
      "%s is missing, and with it the data that the run skips and the settings that it changed. "
      "Restore it, or start a new run with model.from=%s/step-N.",
      run.rollbacks().record(number).string(), run.checkpoints().string());
}

absl::Status RecordRollback(const RunDir& run, int earlier, Rollback rollback) {
  rollback.set_format_version(kRollbackVersion);
  return run.rollbacks().Add(earlier + 1, ManifestText(rollback));
}

bool IsAbandoned(const CheckpointManifest& checkpoint, std::span<const Rollback> rollbacks) {
  for (size_t i = checkpoint.rollbacks(); i < rollbacks.size(); ++i) {
    if (rollbacks[i].to_step() < checkpoint.step()) return true;
  }
  return false;
}

}  // namespace drover
