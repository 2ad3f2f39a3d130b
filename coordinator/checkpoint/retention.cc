#include "coordinator/checkpoint/retention.h"

#include <algorithm>
#include <bit>
#include <set>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/checkpoint/rollbacks.h"
#include "common/job/phases.h"

namespace drover {
namespace {

Path KeepMarkPath(const RunDir& run, int64_t step) {
  return run.keep() / run.checkpoint(step).filename();
}

}  // namespace

std::vector<int64_t> CheckpointsToRemove(const Job& job, std::span<const int64_t> steps) {
  std::vector<int64_t> removed;
  std::set<int> age_buckets_kept;
  for (int64_t i = 0; i < std::ssize(steps) - job.checkpoint().keep(); ++i) {
    if (IsCandidateForBest(job, steps[i])) continue;
    // Ages are bucketed by powers of two, and the oldest checkpoint in each bucket stays. If the
    // newest stayed instead, no checkpoint would live long enough to reach the next bucket.
    const int age_bucket = std::bit_width(static_cast<uint64_t>(steps.back() - steps[i]));
    const bool worth_keeping =
        age_buckets_kept.insert(age_bucket).second || LocateStep(job, steps[i]).is_last_step;
    if (!worth_keeping || !job.checkpoint().keep_older()) removed.push_back(steps[i]);
  }
  return removed;
}

absl::StatusOr<bool> IsKept(const RunDir& run, int64_t step) {
  if (HasKeepMark(run, step)) return true;
  const auto manifest = ReadCheckpointManifest(run.checkpoint(step));
  if (!manifest.ok() || manifest->step() == TotalSteps(manifest->job())) return true;
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListFolder(run.checkpoint(step)));
  // Any file beyond the shards and the manifest was put there by the user.
  if (std::ssize(files) > manifest->shards_size() + 1) return true;
  ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(run));
  return std::ranges::count(rollbacks, step, &Rollback::to_step) > 0;
}

absl::Status MarkAsKept(const RunDir& run, int64_t step) {
  RETURN_IF_ERROR(MakeFolders(run.keep()));
  const absl::Status made = CreateFileExclusively(KeepMarkPath(run, step), "");
  return absl::IsAlreadyExists(made) ? absl::OkStatus() : made;
}

absl::Status RemoveKeepMark(const RunDir& run, int64_t step) {
  return RemoveRecursively(KeepMarkPath(run, step));
}

bool HasKeepMark(const RunDir& run, int64_t step) { return Exists(KeepMarkPath(run, step)); }

}  // namespace drover
