#include "coordinator/resume.h"

#include "absl/strings/str_cat.h"
#include "artifacts/pinned_weights.h"
#include "common/console.h"
#include "common/phases.h"
#include "coordinator/rollback.h"
#include "coordinator/run_status.h"

namespace drover {
namespace {

constexpr std::string_view kRemedy = "Restore it, or train in a new folder.";

// Whether changing `key` would rewrite what a run that is in `current_phase` has done.
bool IsFixed(const std::string& key, int current_phase) {
  if (key == "model.preset" || key == "model.from" || key.ends_with("dropout_prob")) return false;
  for (int phase = 0; phase <= current_phase; ++phase) {
    const std::string prefix = absl::StrCat("phases.", phase, ".");
    if (key == prefix + "length" || key == prefix + "global_batch") return true;
    if (key == prefix + "steps" && phase < current_phase) return true;
  }
  return key.starts_with("model.") || key.starts_with("objective.") ||
         key.starts_with("distill.") || key == "optimizer.name" || key == "seed" ||
         key == "data.snap_to_sentences" ||
         (key.starts_with("data.mix") && !key.ends_with(".path"));
}

// Starting over must never be an accident.
absl::Status CheckNothingWasLost(const RunDir& run, std::span<const Rollback> rollbacks) {
  const RunStatus last = LastWrittenStatus(run);
  const bool rolled_back_since = last.rollbacks() < std::ssize(rollbacks);
  const int64_t saved = rolled_back_since ? rollbacks.back().to_step() : last.saved_step();
  if (saved == 0) return absl::OkStatus();
  return Damaged(
      "%s had saved step %d, but has no checkpoint now. Restore one, or start over with: drover "
      "rollback RUN --to 0 --skip none",
      run.root().string(), saved);
}

void SayResumption(const RunDir& run, const CheckpointManifest& saved,
                   const CheckpointManifest& start, const std::vector<std::string>& changes) {
  const bool finished = start.step() == TotalSteps(start.job());
  if (finished) {
    Say("%s has already finished its %d steps", run.root().string(), start.step());
  } else {
    Say("resuming after step %d", start.step());
  }
  for (const std::string& change : changes) {
    if (change.starts_with("data.skipped.") && saved.rollbacks() < start.rollbacks()) continue;
    Say("  %s%s", change,
        finished ? ", which has no effect without more steps or a new folder" : "");
  }
}

bool HasSaved(const RunDir& run) {
  return run.rollbacks().size() > 0 ||
         !CheckpointSteps(run).value_or(std::vector<int64_t>()).empty();
}

absl::Status Pin(const RunRequest& request, const std::optional<StoredModel>& model,
                 const Path& copy, bool in_use) {
  if (!model || HasPinnedCopy(request.file, request.run, copy)) return absl::OkStatus();
  return PinWeights(*model, copy, in_use);
}

}  // namespace

absl::StatusOr<CheckpointManifest> FindStart(const RunRequest& request) {
  const RunDir& run = request.run;
  ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(run));
  JobFile file = request.file;
  ASSIGN_OR_RETURN(file.job, ApplyRollbacks(file.job, rollbacks));
  if (!rollbacks.empty()) Say("rollback %d went %s", rollbacks.size(), Describe(rollbacks.back()));
  CheckpointManifest start;
  // With its defaults spelled out, a job is stored alike whether or not it came from job.yaml.
  ASSIGN_OR_RETURN(const JobFile spelled_out, ParseJob(JobToYaml(file.job), file.name, {}));
  *start.mutable_job() = spelled_out.job;
  start.set_data_fingerprint(request.data_fingerprint);
  start.set_tokenizer_fingerprint(request.tokenizer_fingerprint);
  start.set_rollbacks(static_cast<int>(rollbacks.size()));

  // Rolling back to step 0 is how a user gives up on checkpoints that are all damaged.
  const bool from_zero = !rollbacks.empty() && rollbacks.back().to_step() == 0 &&
                         LastWrittenStatus(run).rollbacks() < start.rollbacks();
  absl::StatusOr<std::optional<Checkpoint>> newest = Checkpoint::OpenNewest(run);
  if (from_zero && absl::IsDataLoss(newest.status())) newest = std::nullopt;
  RETURN_IF_ERROR(newest.status());
  if (!*newest) {
    RETURN_IF_ERROR(CheckNothingWasLost(run, rollbacks));
    if (run.attempts().size() > 0) {
      Say("%s has no checkpoint, so training starts from the first step", run.root().string());
    }
    return start;
  }

  const CheckpointManifest& saved = (*newest)->manifest();
  ASSIGN_OR_RETURN(const std::vector<std::string> changes,
                   CheckResume(saved, file, request.data_fingerprint));
  start.set_step(saved.step());
  SayResumption(run, saved, start, changes);
  return start;
}

absl::Status SetUpRunDir(const RunRequest& request, const CheckpointManifest& start) {
  const RunDir& run = request.run;
  for (const Path& folder :
       {run.attempts().folder(), run.logs(), run.checkpoints(), run.orders()}) {
    RETURN_IF_ERROR(MakeFolders(folder));
  }
  RETURN_IF_ERROR(Pin(request, request.to_pin.start, run.initial_weights(), /*in_use=*/false));
  RETURN_IF_ERROR(
      Pin(request, request.to_pin.teacher, run.teacher_weights(), /*in_use=*/start.step() > 0));
  // An attempt that saved nothing may have had another kind of tokenizer.
  if (start.step() == 0) RETURN_IF_ERROR(RemoveRecursively(run.tokenizer()));
  RETURN_IF_ERROR(CopyFiles(request.tokenizer_folder, run.tokenizer()));
  return WriteFileAtomically(run.job(), JobToYaml(start.job()));
}

bool HasPinnedCopy(const JobFile& file, const RunDir& run, const Path& copy) {
  return IsPinned(copy) && (Absolute(file.name) == Absolute(run.job()) || HasSaved(run));
}

absl::StatusOr<std::vector<std::string>> CheckResume(const CheckpointManifest& saved,
                                                     const JobFile& file,
                                                     const std::string& data_fingerprint) {
  if (saved.data_fingerprint() != data_fingerprint) {
    const DataConfig& was = saved.job().data();
    return file.Error(
        file.job.data().mix().empty() ? "data.path" : "data.mix",
        absl::StrCat("has other text or another vocabulary than this run was trained on (",
                     was.mix().empty() ? was.path() : "a mix", "). ", kRemedy));
  }
  const PhasePosition position = LocateStep(saved.job(), saved.step());
  std::vector<std::string> changes;
  for (const KeyChange& change : ChangesBetween(saved.job(), file.job)) {
    const std::string old = change.before().empty() ? "unset" : change.before();
    const std::string value = change.after().empty() ? "unset" : change.after();
    if (IsFixed(change.key(), position.index)) {
      return file.Error(change.key(), absl::StrFormat("is %s, but this run was trained with %s. %s",
                                                      value, old, kRemedy));
    }
    changes.push_back(absl::StrFormat("%s changes from %s to %s", change.key(), old, value));
  }
  if (const int64_t steps = file.job.phases(position.index).steps();
      steps <= position.steps_before) {
    return file.Error(absl::StrCat("phases.", position.index, ".steps"),
                      absl::StrFormat("is %d, but this run has already taken %d. %s", steps,
                                      position.steps_before + 1, kRemedy));
  }
  return changes;
}

}  // namespace drover
