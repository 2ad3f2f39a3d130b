#include "coordinator/publisher.h"

#include <algorithm>

#include "artifacts/checkpoint.h"
#include "coordinator/attempt.h"

namespace drover {

absl::Status Publisher::RemoveLeftovers() const {
  RETURN_IF_ERROR(MakeFolders(run_.checkpoints()));
  ASSIGN_OR_RETURN(const std::vector<Path> folders, ListFolder(run_.checkpoints()));
  for (const Path& folder : folders) {
    if (folder.extension().string().starts_with(".partial-")) {
      RETURN_IF_ERROR(RemoveRecursively(folder));
    }
  }
  return absl::OkStatus();
}

absl::Status Publisher::Add(int rank, const ShardWritten& written) {
  std::map<int, CheckpointShard>& shards = pending_[written.step()];
  shards[rank] = written.shard();
  if (std::ssize(shards) < workers_) return absl::OkStatus();

  CheckpointManifest manifest = newest_;
  manifest.set_step(written.step());
  *manifest.mutable_state() = written.state();
  manifest.clear_shards();
  for (const auto& [writer, shard] : shards) *manifest.add_shards() = shard;
  pending_.erase(written.step());

  RETURN_IF_ERROR(CheckStillNewest(run_, attempt_));
  RETURN_IF_ERROR(
      PublishCheckpoint(run_, run_.partial_checkpoint(written.step(), attempt_), manifest));
  newest_ = std::move(manifest);
  save_seconds_ = written.seconds();
  since_published_.Lap();
  timed_save_taken_ = false;
  return Prune();
}

absl::Status Publisher::Prune() const {
  ASSIGN_OR_RETURN(std::vector<int64_t> steps, CheckpointSteps(run_));
  // Any later ones are damaged, and must not take the place of whole ones.
  std::erase_if(steps, [this](int64_t step) { return step > newest_step(); });
  for (int64_t i = 0; i < std::ssize(steps) - newest_.job().checkpoint().keep(); ++i) {
    // It loses its name first, so that a checkpoint is never seen half removed.
    const Path aside = run_.partial_checkpoint(steps[i], attempt_);
    RETURN_IF_ERROR(RenameDurably(run_.checkpoint(steps[i]), aside));
    RETURN_IF_ERROR(RemoveRecursively(aside));
  }
  return absl::OkStatus();
}

bool Publisher::TakeTimedSave() {
  // `auto` is five minutes, or longer if that keeps saving under 1% of the time.
  const double minutes = newest_.job().checkpoint().every_minutes();
  const double interval = minutes > 0 ? 60 * minutes : std::max(300.0, 100 * save_seconds_);
  return since_published_.seconds() >= interval && !std::exchange(timed_save_taken_, true);
}

}  // namespace drover
