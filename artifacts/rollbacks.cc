#include "artifacts/rollbacks.h"

#include "common/manifest_io.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;

}  // namespace

absl::StatusOr<std::vector<Rollback>> ReadRollbacks(const RunDir& run) {
  ASSIGN_OR_RETURN(const int count, run.rollbacks().Count());
  std::vector<Rollback> rollbacks(count);
  for (int i = 0; i < count; ++i) {
    RETURN_IF_ERROR(ParseManifest(run.rollbacks().record(i + 1), kFormatVersion, rollbacks[i]));
  }
  return rollbacks;
}

absl::Status RecordRollback(const RunDir& run, int earlier, Rollback rollback) {
  rollback.set_format_version(kFormatVersion);
  return run.rollbacks().Add(earlier + 1, ToJson(rollback));
}

bool IsAbandoned(const CheckpointManifest& checkpoint, std::span<const Rollback> rollbacks) {
  for (size_t i = checkpoint.rollbacks(); i < rollbacks.size(); ++i) {
    if (rollbacks[i].to_step() < checkpoint.step()) return true;
  }
  return false;
}

}  // namespace drover
