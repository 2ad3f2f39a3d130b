// `drover fork`: makes a new run from a checkpoint of another, without training it.
#include "coordinator/resume/fork.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/job/check_job.h"
#include "cluster/slurm/batch_script.h"
#include "common/console.h"
#include "common/job/data_sources.h"
#include "common/job/heads.h"
#include "common/job/phases.h"
#include "common/privacy.h"
#include "common/staged_folder.h"
#include "coordinator/reporting/metrics_log.h"
#include "coordinator/resume/job_keys.h"
#include "coordinator/resume/resume_rules.h"
#include "coordinator/resume/rollback.h"
#include "coordinator/resume/settings.h"
#include "coordinator/run/run_list.h"
#include "coordinator/run/run_status.h"
#include "dataloader/job_data.h"
#include "dataloader/training_order.h"
#include "optim/schedule.h"

namespace drover {
namespace {

// Returns `job`, which is that of the checkpoint `saved`, with each data set at the path where the
// fork's job has it, or else where the parent's job has it now.
Job WithMovedData(Job job, const RunRequest& request, const CheckpointManifest& saved) {
  std::map<std::string, std::string> by_key;
  Job current = CurrentJob(request.run).value_or(Job());
  ForEachDataPath(current,
                  [&](const std::string& key, const std::string& path) { by_key[key] = path; });
  std::map<std::string, std::string> by_old_path;
  for (const DataRecord& old : saved.data_sets()) {
    for (const MixComponent& part : request.train.mix()) {
      if (part.fingerprint() == old.fingerprint()) by_old_path[old.path()] = part.folder();
    }
  }
  ForEachDataPath(job, [&](const std::string& key, std::string& path) {
    if (by_old_path.contains(path)) {
      path = by_old_path.at(path);
    } else if (by_key.contains(key)) {
      path = by_key.at(key);
    }
  });
  return job;
}

// Returns how far the checkpoint `saved` had read in each of its data sets, which `job` must name.
absl::StatusOr<DataStart> PlaceInData(const Job& job, const CheckpointManifest& saved) {
  ASSIGN_OR_RETURN(const JobData data, JobData::Open(job));
  const SplitInfo& train = data.train->info(Split::kTrain);
  bool is_same = data.train->fingerprint() == saved.data_fingerprint();
  for (int i = 0; i < std::min(train.phase_mixes_size(), saved.phase_fingerprints_size()); ++i) {
    is_same &= train.phase_mixes(i).fingerprint() == saved.phase_fingerprints(i);
  }
  if (!is_same) return BadInput("it has been replaced by other text");
  return TrainingOrder(job, train).StartAfter(saved.step());
}

// Returns the parent's read position in each data set, or nullopt if the fork keeps the same data.
absl::StatusOr<std::optional<DataStart>> StartOfNewData(const RunRequest& request,
                                                        const CheckpointManifest& saved) {
  ASSIGN_OR_RETURN(const CheckpointManifest start, MakeStartManifest(request, request.file, saved));
  if (CheckSameData(saved, request.file, start).ok()) return std::nullopt;
  const Job& job = request.file.job;
  const int next = LocateStep(job, std::min(saved.step() + 1, TotalSteps(job))).index;
  if (saved.data_fingerprint() != start.data_fingerprint() && job.data().has_path() &&
      saved.job().data().has_path() &&
      std::all_of(job.phases().begin() + next, job.phases().end(),
                  [](const Phase& phase) { return phase.has_data(); })) {
    return request.file.Error("data.path",
                              absl::StrFormat("would not be trained on, since the remaining phases "
                                              "have data of their own. Change phases.%d.data.",
                                              next));
  }
  Job earlier = saved.job();
  earlier.clear_evaluation();
  absl::StatusOr<DataStart> place = PlaceInData(earlier, saved);
  if (!place.ok()) place = PlaceInData(WithMovedData(earlier, request, saved), saved);
  if (place.ok()) return *std::move(place);
  std::vector<std::string> paths;
  ForEachDataPath(
      earlier, [&](const std::string& /*key*/, const std::string& path) { paths.push_back(path); });
  return BadInput(
      "a fork with other data needs its parent's too, to record how far that was read. It was at "
      "%s, but: %s\nPut it back there, or a link to it. To keep only the weights, start a new run "
      "with model.from=%s.",
      ShortList(paths), place.status().message(), ShellQuote(request.run.checkpoint(saved.step())));
}

class Fork final : public Command {
  Help help() const override {
    return {"fork",
            "Make a new run from a checkpoint, with its optimizer and its place in the data",
            "  drover fork runs/base --step 8000 --out runs/slow phases.0.learning_rate=0.0005\n"
            "  drover fork runs/base --out runs/books data.path=data/books phases.0.steps=20000\n"
            "Then train it with `drover resume` or `drover submit --run-dir`."};
  }

  void Declare(Flags& flags) override {
    flags.Required("RUN", run_dir_, kRunHelp);
    flags.Optional("OVERRIDES", overrides_, "KEY=VALUE: what a resume could change, or other data");
    flags.Number<int64_t>("--step", step_, 1, int64_t{1} << 60,
                          "The step of one of its checkpoints. Default: the latest");
    flags.Required("--out", out_, "The new run's directory, which must be new or empty");
  }

  absl::Status Run() override {
    const RunDir parent = RunAt(run_dir_);
    RETURN_IF_ERROR(CheckIsRun(parent));
    if (out_.empty()) return BadInput("--out is empty");
    if ((Absolute(out_) / "").string().starts_with((Absolute(parent.root()) / "").string())) {
      return BadInput("--out is inside %s, and would be lost with it. Choose a folder beside it.",
                      parent.root().string());
    }
    RETURN_IF_ERROR(CheckIsNewFolder(out_));
    ASSIGN_OR_RETURN(const std::vector<Rollback> rollbacks, ReadRollbacks(parent));
    ASSIGN_OR_RETURN(const CheckpointManifest saved, FindCheckpoint(parent, rollbacks));
    if (HasTaskHead(saved.job().model())) {
      return BadInput(
          "%s is a fine-tuning, which cannot be forked. Give it to `drover finetune` as the model.",
          run_dir_.string());
    }
    ASSIGN_OR_RETURN(JobFile file, LoadOwnJob(parent, overrides_));
    ASSIGN_OR_RETURN(MergedJob merged, EffectiveJob(std::move(file), parent.root()));
    ASSIGN_OR_RETURN(merged.file.job,
                     ApplyRollbacks(merged.file.job, rollbacks, merged.settings.rollbacks()));
    ASSIGN_OR_RETURN(const RunRequest request,
                     CheckJob(std::move(merged), parent.root(), Summary::kOmit));
    ASSIGN_OR_RETURN(const std::optional<DataStart> data_start, StartOfNewData(request, saved));
    ASSIGN_OR_RETURN(const CheckpointManifest start, PlanFork(request, saved, data_start));
    // Only this job says from which step its data counts.
    RETURN_IF_ERROR(PrintSummary(start.job()));

    RestrictOutputToReadersOf(WeightFilesOf(parent.root()), out_);
    RestrictOutputToReadersOf(SourcesOf(start.job()), out_);
    RETURN_IF_ERROR(CreateFolderAtomically(
        out_,
        [&](const Path& folder) -> absl::Status {
          RETURN_IF_ERROR(WriteFork(request, start, folder));
          return CopyMetrics(parent, RunDir(folder), start.step());
        },
        "attempts"));
    SayWhatFollows(saved, start);
    return absl::OkStatus();
  }

  absl::StatusOr<CheckpointManifest> FindCheckpoint(const RunDir& parent,
                                                    std::span<const Rollback> rollbacks) const {
    if (step_ == 0) {
      ASSIGN_OR_RETURN(const StoredModel latest, StoredModel::Open(parent.root()));
      return *latest.manifest();
    }
    ASSIGN_OR_RETURN(const std::vector<int64_t> steps, CheckpointSteps(parent));
    if (std::ranges::count(steps, step_) == 0) {
      return BadInput("--step is %d, but the run's checkpoints are of steps: %s", step_,
                      steps.empty() ? "none yet" : absl::StrJoin(steps, ", "));
    }
    ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(parent.checkpoint(step_)));
    if (!IsAbandoned(checkpoint.manifest(), rollbacks)) return checkpoint.manifest();
    return BadInput(
        "a rollback has abandoned step %d. Choose a step before it, or start a run with "
        "model.from=%s.",
        step_, parent.checkpoint(step_).string());
  }

  void SayWhatFollows(const CheckpointManifest& saved, const CheckpointManifest& start) const {
    Say("forked step %d of %s into %s", start.step(), run_dir_.string(), out_.string());
    for (const KeyChange& change : start.history().rbegin()->keys()) Say("  %s", Describe(change));
    if (start.step() < TotalSteps(start.job())) {
      Say("the learning rate was %.3g in that step, and will be %.3g in the next",
          LearningRate(saved.job(), saved.step()), LearningRate(start.job(), start.step() + 1));
      Say("Next: drover resume %s", ShellQuote(out_));
    } else {
      Say("It has no steps left. Next: drover resume %s phases.%d.steps=N", ShellQuote(out_),
          start.job().phases_size() - 1);
    }
  }

  Path run_dir_;
  std::vector<std::string> overrides_;
  int64_t step_ = 0;
  Path out_;
};

}  // namespace

std::unique_ptr<Command> ForkCommand() { return std::make_unique<Fork>(); }

}  // namespace drover
