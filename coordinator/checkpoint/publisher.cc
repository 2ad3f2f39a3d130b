#include "coordinator/checkpoint/publisher.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/checkpoint/last_save.h"
#include "common/console.h"
#include "coordinator/checkpoint/retention.h"
#include "coordinator/run/attempt.h"
#include "coordinator/run/control_requests.h"
#include "coordinator/run/event_log.h"

namespace drover {

Publisher::Publisher(RunDir run, int attempt, int workers, CheckpointManifest start)
    : run_(std::move(run)),
      attempt_(attempt),
      writers_(CheckpointWriters(start.job(), workers)),
      newest_(std::move(start)),
      auto_interval_(AutoSaveInterval(0, 0)) {}

absl::Status Publisher::ClearTheWay() const {
  // A worker that outlived its attempt may still be adding to one. The next attempt tries again.
  RemovePartialCheckpoints(run_).IgnoreError();
  ASSIGN_OR_RETURN(const std::vector<int64_t> steps, CheckpointSteps(run_));
  for (const int64_t step : steps) {
    if (step <= newest_step()) continue;
    const Path aside = run_.abandoned_checkpoint(step, attempt_);
    RETURN_IF_ERROR(MakeFolders(aside.parent_path()));
    RETURN_IF_ERROR(RenameDurably(run_.checkpoint(step), aside));
    RETURN_IF_ERROR(RemoveKeepMark(run_, step));
    SayEvent(run_, "abandoned", step,
             absl::StrFormat("moved the checkpoint of step %d to %s", step, aside.string()));
  }
  return RecordLastSave(run_, newest_);
}

absl::Status Publisher::Add(int rank, const ShardWritten& written,
                            std::map<std::string, double> figures) {
  const int64_t step = written.step();
  Pending& pending = pending_[step];
  pending.shards[rank] = written;
  if (rank == 0) pending.figures = std::move(figures);
  if (std::ssize(pending.shards) < writers_) return absl::OkStatus();
  return Publish(step, std::move(pending_.extract(step).mapped()));
}

absl::Status Publisher::Publish(int64_t step, Pending whole) {
  CheckpointManifest manifest = newest_;
  manifest.set_step(step);
  *manifest.mutable_state() = whole.shards.begin()->second.state();  // All ranks have the same.
  manifest.clear_shards();
  double stall = 0;
  double write = 0;
  for (const auto& [rank, written] : whole.shards) {
    *manifest.add_shards() = written.shard();
    stall = std::max(stall, written.stall_seconds());
    write = std::max(write, written.write_seconds());
  }
  whole.figures.insert({{"stall_seconds", stall}, {"write_seconds", write}});

  // Storage that cannot show a later attempt is no proof that there is none.
  RETURN_IF_ERROR(run_.attempts().Count().status());
  RETURN_IF_ERROR(CheckStillNewest(run_, attempt_));
  const bool ordered = ordered_step_ && step >= *ordered_step_;
  if (ordered) RETURN_IF_ERROR(MarkAsKept(run_, step));
  RETURN_IF_ERROR(PublishCheckpoint(run_, run_.partial_checkpoint(step, attempt_), manifest));
  if (ordered) {
    CloseSaveRequest(run_);
    ordered_step_.reset();
  }
  LogEvent(run_, "checkpoint", step, absl::StrCat("saved step ", step), whole.figures);
  newest_ = std::move(manifest);
  auto_interval_ = AutoSaveInterval(stall, write);
  since_published_.Lap();
  timed_save_taken_ = false;
  // On NFS, a checkpoint that somebody is reading cannot be removed yet.
  if (const absl::Status pruned = Prune(); !pruned.ok()) Say("warning: %s", pruned.message());
  return absl::OkStatus();
}

absl::Status Publisher::Prune() const {
  ASSIGN_OR_RETURN(const std::vector<int64_t> steps, CheckpointSteps(run_));
  for (const int64_t step : CheckpointsToRemove(newest_.job(), steps)) {
    ASSIGN_OR_RETURN(const bool kept, IsKept(run_, step));
    if (!kept) RETURN_IF_ERROR(Remove(step));
  }
  return absl::OkStatus();
}

absl::Status Publisher::Remove(int64_t step) const {
  // It loses its name first, so that a checkpoint is never seen half removed.
  const Path aside = run_.partial_checkpoint(step, attempt_);
  RETURN_IF_ERROR(RenameDurably(run_.checkpoint(step), aside));
  // Whoever marks a checkpoint looks for it afterwards, so one of us sees what the other did.
  if (HasKeepMark(run_, step)) return RenameDurably(aside, run_.checkpoint(step));
  return RemoveRecursively(aside);
}

bool Publisher::TakeTimedSave() {
  const double minutes = newest_.job().checkpoint().every_minutes();
  const double interval = minutes > 0 ? 60 * minutes : auto_interval_;
  return since_published_.seconds() >= interval && !std::exchange(timed_save_taken_, true);
}

double AutoSaveInterval(double stall_seconds, double write_seconds) {
  // Stalls take at most 0.5% of the time, and shared storage is left alone for three quarters.
  return std::max({120.0, 200 * stall_seconds, 3 * write_seconds});
}

absl::Status RemovePartialCheckpoints(const RunDir& run) {
  ASSIGN_OR_RETURN(const std::vector<Path> folders, ListFolder(run.checkpoints()));
  absl::Status status;
  for (const Path& folder : folders) {
    if (folder.filename().string().starts_with("step-") &&
        folder.extension().string().starts_with(".partial-")) {
      status.Update(RemoveRecursively(folder));
    }
  }
  return status;
}

}  // namespace drover
