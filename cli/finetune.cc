#include "absl/cleanup/cleanup.h"
#include "artifacts/hf_config.h"
#include "artifacts/hub/hub.h"
#include "artifacts/stored_model.h"
#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "cli/flags/task_flags.h"
#include "cli/job/finetune_dir.h"
#include "cli/job/finetune_job.h"
#include "cli/job/handover.h"
#include "cli/job/run_job.h"
#include "cli/training_command.h"
#include "coordinator/resume.h"
#include "dataloader/dataset.h"
#include "dataloader/task/labels.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

struct Outline {
  ModelConfig config;
  Path tokenizer_folder;
};

// Leaves a Hugging Face folder's weights unread.
absl::StatusOr<Outline> OutlineOf(const std::string& name) {
  ASSIGN_OR_RETURN(const Path folder, FetchModel(name, ModelFiles::kWithoutWeights));
  if (Exists(folder / kHfConfigFile)) {
    ASSIGN_OR_RETURN(const ModelConfig config, ReadHfConfig(folder / kHfConfigFile));
    return Outline{config, folder};
  }
  ASSIGN_OR_RETURN(const StoredModel stored, StoredModel::Open(folder));
  return Outline{stored.config(), stored.tokenizer_folder()};
}

// A run that has saved has its own copies, and the originals may be gone.
absl::StatusOr<Outline> StartingModel(const std::string& name, const JobFile& file,
                                      const RunDir& run) {
  if (!HasPinnedCopy(file, run, run.initial_weights())) return OutlineOf(name);
  ASSIGN_OR_RETURN(const JobFile earlier, LoadJob(run.job(), {}));
  return Outline{earlier.job.model(), run.tokenizer()};
}

absl::StatusOr<Outline> Teacher(const JobFile& file, const RunDir& run) {
  if (!HasPinnedCopy(file, run, run.teacher_weights()))
    return OutlineOf(file.job.distill().teacher());
  ASSIGN_OR_RETURN(const JobFile earlier, LoadJob(run.job(), {}));
  return Outline{earlier.job.distill().teacher_model(), run.tokenizer()};
}

// A student takes over its teacher's classes, in their order.
absl::StatusOr<TaskInfo> FitTask(const JobFile& file, const RunDir& run, const LabelledItems& train,
                                 ModelConfig model, int length) {
  const std::string& name = file.job.distill().teacher();
  if (name.empty()) return FitTaskForTraining(train, model, length);
  ASSIGN_OR_RETURN(const Outline teacher, Teacher(file, run));
  if (const Head head = SpecOf(train.task()).head; teacher.config.head() != head) {
    return file.Error("distill.teacher",
                      absl::StrFormat("has a head for %s, not for %s. Fine-tune it first.",
                                      PurposeOf(teacher.config.head()), PurposeOf(head)));
  }
  *model.mutable_labels() = teacher.config.labels();
  const absl::StatusOr<TaskInfo> task = FitTaskToHead(train, model, length);
  return task.ok() ? task : BadInput("with the teacher %s: %s", name, task.status().message());
}

class Finetune final : public TrainingCommand {
  Help help() const override {
    return {
        "finetune", "Train a model for a task, then export and score it. Run it again to resume",
        "  drover finetune runs/base --task mrpc --train train.tsv --dev dev.tsv --out mrpc\n"
        "  drover finetune google-bert/bert-base-uncased --task classify --train reviews.csv \\\n"
        "      --dev held.csv --label-column stars --out stars phases.0.learning_rate=3e-5\n"
        "  drover finetune runs/student --task sst2 --train train.tsv --dev dev.tsv \\\n"
        "      --out small distill.teacher=models/sst2"};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", model_, kModelHelp);
    flags.Optional("OVERRIDES", overrides_,
                   "KEY=VALUE, over the published settings; see docs/fine-tuning.md");
    flags.Required("--task", task_.name, TaskNames());
    flags.Required("--train", train_, "Labelled examples: a file, or a folder of them");
    flags.Required("--dev", dev_, "Others, to score the model on");
    flags.Required("--out", out_, "A new folder, or one to resume");
    flags.Number("--epochs", epochs_, 1e-6, 1e6, "By default as published");
    flags.Number<int64_t>("--workers", placement_.workers, 1, 4096, kWorkersHelp);
    task_.Declare(flags);
  }

  absl::Status Run() override {
    return SetUp(FinetuneDir(out_), [&](JobFile file, const Path& run_dir) {
      return RunJob(std::move(file), run_dir, placement_);
    });
  }

  absl::Status HandOver(bool dry_run, const Starter& start) const override {
    if (placement_.workers > 0) {
      return BadInput("give submit --workers-per-node or --gpus-per-node instead of --workers");
    }
    if (!dry_run) return SetUp(FinetuneDir(out_), start);
    const Path scratch = TemporaryPath();
    const absl::Cleanup remove = [&] { RemoveRecursively(scratch).IgnoreError(); };
    return SetUp(FinetuneDir(scratch), start);
  }

  // `store` gets the data.
  absl::Status SetUp(const FinetuneDir& store, const Starter& start) const {
    if (out_.empty()) return BadInput("--out is empty");
    const FinetuneDir out(out_);
    RETURN_IF_ERROR(out.CheckIsOneOrEmpty());
    ASSIGN_OR_RETURN(JobFile file, ParseFinetuneOverrides(overrides_));
    const Phase given = file.job.phases(0);
    if (epochs_ > 0 && given.has_steps()) {
      return file.Error("phases.0.steps", "and --epochs exclude each other");
    }
    ASSIGN_OR_RETURN(const LabelledItems train, task_.Read(train_));
    ASSIGN_OR_RETURN(const LabelledItems dev, task_.Read(dev_));
    ASSIGN_OR_RETURN(const Outline model, StartingModel(model_, file, out.run()));

    TaskSettings settings = PublishedSettings(train.task(), model.config);
    if (given.has_length()) settings.length = given.length();
    if (epochs_ > 0) {
      settings.epochs = epochs_;
      settings.least_steps = 1;
    }
    ASSIGN_OR_RETURN(const TaskInfo task,
                     FitTask(file, out.run(), train, model.config, settings.length));
    ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(model.tokenizer_folder));
    RETURN_IF_ERROR(store.SetData(*tokenizer, task, train, dev));

    ASSIGN_OR_RETURN(const auto data, Dataset::Open(store.data()));
    FillInSettings(settings, data->info(Split::kTrain).documents(), file.job);
    file.job.mutable_model()->set_from(model_);
    file.job.mutable_data()->set_path(store.data().string());
    return start(std::move(file), out.run().root());
  }

  std::string model_;
  std::vector<std::string> overrides_;
  TaskFlags task_;
  Path train_;
  Path dev_;
  Path out_;
  double epochs_ = 0;
  Placement placement_;
};

}  // namespace

std::unique_ptr<Command> FinetuneCommand() { return std::make_unique<Finetune>(); }

}  // namespace drover
