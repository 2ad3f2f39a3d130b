#include "coordinator/checkpoint/kept_checkpoints.h"

#include <algorithm>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/checkpoint/rollbacks.h"
#include "common/job/phases.h"

namespace drover {
namespace {

Path MarkOf(const RunDir& run, int64_t step) {
  return run.keep() / run.checkpoint(step).filename();
}

}  // namespace

absl::Status MarkAsKept(const RunDir& run, int64_t step) {
  RETURN_IF_ERROR(MakeFolders(run.keep()));
  const absl::Status made = CreateFileExclusively(MarkOf(run, step), "");
  return absl::IsAlreadyExists(made) ? absl::OkStatus() : made;
}

absl::Status RemoveKeepMark(const RunDir& run, int64_t step) {
  return RemoveRecursively(MarkOf(run, step));
}

bool HasKeepMark(const RunDir& run, int64_t step) { return Exists(MarkOf(run, step)); }

absl::StatusOr<bool> IsKept(const RunDir& run, int64_t step) {
  if (HasKeepMark(run, step)) return true;
  const auto manifest = ReadCheckpointManifest(run.checkpoint(step));
  if (!manifest.ok() || manifest->step() == TotalSteps(manifest->job())) return true;
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListFolder(run.checkpoint(step)));
  if (std::ssize(files) > manifest->shards_size() + 1) return true;  // The user has added some.
  ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(run));
  return std::ranges::count(rollbacks, step, &Rollback::to_step) > 0;
}

}  // namespace drover
