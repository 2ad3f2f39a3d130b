// `drover finetune`: writes a task's examples as a data set, builds a job from the published
// settings, and runs that job like any other.
#include "absl/cleanup/cleanup.h"
#include "artifacts/families/family.h"
#include "cli/commands.h"
#include "cli/flags/shared_flags.h"
#include "cli/flags/task_flags.h"
#include "cli/job/finetune_dir.h"
#include "cli/job/finetune_job.h"
#include "cli/job/finetune_models.h"
#include "cli/job/run_job.h"
#include "cli/job/worker_command.h"
#include "cli/training_command.h"
#include "common/console.h"
#include "common/privacy.h"
#include "coordinator/resume/overrides.h"
#include "coordinator/resume/settings.h"
#include "dataloader/formats/corpus.h"
#include "dataloader/task/class_weights.h"
#include "dataloader/task/holdout.h"
#include "dataloader/task/label_index.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

// The training and dev sets. The training set is streamed from its files, and the dev set is in
// memory.
struct Examples {
  ItemStream train;
  ItemSurvey train_survey;
  LabelledItems dev;
  ItemSurvey dev_survey;
};

// Returns an error if an embedding task has nothing to learn from, or no way to choose its best
// epoch.
absl::Status CheckEmbeddingExamples(const Examples& examples, const FinetuneModels& models,
                                    const JobFile& file) {
  if (examples.train.task != TASK_EMBED) return absl::OkStatus();
  if (!examples.train_survey.pairs && !models.teacher) {
    return BadInput(
        "%s has single texts, which only a student can learn from. Name a second column with "
        "--pair-column, or give distill.teacher=MODEL.",
        ShortList(examples.train.files));
  }
  const std::string& score = file.job.evaluation().keep_best();
  const bool scored = examples.dev_survey.scored;
  if (score.empty() || scored == (score == "spearman" || score == "pearson"))
    return absl::OkStatus();
  return file.Error("evaluation.keep_best",
                    scored ? "must be spearman or pearson, since the dev set has scores"
                           : "must be mrr, recall_at_1 or recall_at_10, since the dev set has no "
                             "scores");
}

// Implements --weight-classes.
absl::Status SetClassWeights(const Dataset& data, JobFile& file) {
  if (!file.job.objective().class_weights().empty()) {
    return file.Error("objective.class_weights", "and --weight-classes exclude each other");
  }
  ASSIGN_OR_RETURN(const std::vector<double> weights, BalanceClasses(data));
  file.job.mutable_objective()->mutable_class_weights()->Assign(weights.begin(), weights.end());
  file.origins["objective.class_weights"] = "override '--weight-classes'";
  return absl::OkStatus();
}

class Finetune final : public TrainingCommand {
  Help help() const override {
    return {
        "finetune", "Train a model for a task, then export and score it. Run it again to resume",
        "  drover finetune runs/base --task mrpc --train train.tsv --dev dev.tsv --out mrpc\n"
        "  drover finetune google-bert/bert-base-uncased --task classify --train reviews.csv \\\n"
        "      --dev held.csv --label-column stars --out stars phases.0.learning_rate=3e-5\n"
        "  drover finetune runs/student --task sst2 --train train.tsv --dev dev.tsv \\\n"
        "      --out small distill.teacher=models/sst2\n"
        "  drover finetune runs/base --task tokens --train entities.conll --out ner --keep-best "
        "f1\n"
        "  drover finetune runs/base --task multilabel --train topics.csv --out topics\n"
        "  drover finetune runs/base --task embed --train pairs.jsonl --out search"};
  }

  void Declare(Flags& flags) override {
    flags.Required("MODEL", model_, kModelHelp);
    flags.Optional("OVERRIDES", overrides_,
                   "KEY=VALUE, over the published settings; see docs/fine-tuning.md");
    flags.Required("--task", task_.name, TaskNames());
    flags.Required("--train", train_, "Labelled examples: a file, or a folder of them");
    flags.Optional(
        "--dev", dev_,
        "Labelled examples to score the model on. Default: a tenth of --train is held out");
    flags.Required("--out", out_, "A new folder, or one to resume");
    flags.Number("--epochs", epochs_, 1e-6, 1e6,
                 "Passes over the training set. Default: as published");
    flags.Optional("--keep-best", keep_best_,
                   "A dev score, such as f1. The result is the epoch at which that is highest");
    flags.Switch("--weight-classes", weight_classes_,
                 "Make rare classes count for more in the loss");
    flags.Number<int64_t>("--workers", placement_.workers, 1, 4096, kWorkersHelp);
    task_.Declare(flags);
  }

  absl::Status Run() override {
    return SetUp(FinetuneDir(out_), [&](JobFile file, const Path& run_dir) {
      return RunJob(std::move(file), run_dir, placement_);
    });
  }

  absl::Status CheckOverrides() const override {
    return ParseFinetuneOverrides(overrides_).status();
  }

  absl::Status PrepareAndStart(bool dry_run, const Starter& start) const override {
    if (placement_.workers > 0) {
      return BadInput("give submit --workers-per-node or --gpus-per-node instead of --workers");
    }
    if (!dry_run) return SetUp(FinetuneDir(out_), start);
    const Path scratch = TemporaryPath();
    const absl::Cleanup remove = [&] { RemoveRecursively(scratch).IgnoreError(); };
    return SetUp(FinetuneDir(scratch), start);
  }

  // Checks the flags and examples, writes the data set into `store`, and passes the job to `start`.
  // `store` is --out, except in a dry run, where it is a temporary folder.
  absl::Status SetUp(const FinetuneDir& store, const Starter& start) const {
    if (out_.empty()) return BadInput("--out is empty");
    const FinetuneDir out(out_);
    RETURN_IF_ERROR(out.CheckIsNewOrResumable());
    ASSIGN_OR_RETURN(JobFile file, ParseFinetuneOverrides(overrides_));
    if (!keep_best_.empty()) {
      file.job.mutable_evaluation()->set_keep_best(absl::AsciiStrToLower(keep_best_));
      file.origins["evaluation.keep_best"] = "override '--keep-best " + keep_best_ + "'";
    }
    if (epochs_ > 0 && file.job.phases(0).has_steps()) {
      return file.Error("phases.0.steps", "and --epochs exclude each other");
    }
    std::optional<Job> earlier;
    if (HasHistory(out.run())) {
      ASSIGN_OR_RETURN(earlier, CurrentJob(out.run()));
    }
    ASSIGN_OR_RETURN(Examples examples, ReadExamples());
    ASSIGN_OR_RETURN(const FinetuneModels models,
                     ReadModelSummaries(model_, examples.train.task, file, out.run(), earlier));
    RETURN_IF_ERROR(CheckEmbeddingExamples(examples, models, file));
    LabelledDataOptions options{.max_unknown = task_.max_unknown()};
    ASSIGN_OR_RETURN(options.task,
                     FitTask(models, file, examples.train_survey, task_.class_order()));
    RETURN_IF_ERROR(SetLengthLimits(models, file, earlier, options));
    // The final scoring must match numbers to a teacher's classes as the training set did.
    if (models.teacher) {
      for (const ClassCount& found : examples.train_survey.classes) {
        examples.dev.add_other_labels(found.name);
      }
    }
    const LabelIndex labels(options.task);
    RETURN_IF_ERROR(labels.CheckAll(examples.dev_survey.classes));
    RETURN_IF_ERROR(labels.FindPositive(examples.dev.positive_class()).status());
    ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(models.start.tokenizer_folder));
    RETURN_IF_ERROR(store.SetData([&](const Path& folder) {
      return WriteLabelledData(folder, *tokenizer, options, examples.train, examples.dev);
    }));

    ASSIGN_OR_RETURN(const auto data, Dataset::Open(store.data()));
    if (weight_classes_) RETURN_IF_ERROR(SetClassWeights(*data, file));
    const ModelConfig& config = models.start.config;
    RETURN_IF_ERROR(FillInSettings(
        {.model = model_,
         .data = *data,
         .settings = PublishedSettings(options.task.task(), config, FamilyOf(config).finetuning),
         .epochs = epochs_,
         .renames_teacher_classes = !task_.class_order().empty() ||
                                    (models.teacher && !examples.train.declared_classes.empty()),
         .earlier = earlier},
        file));
    if (out.is_finished()) return out.CheckFinishedWith(std::move(file));
    return start(std::move(file), out.run().root());
  }

  // Reads and checks --train and --dev. Also tightens the umask, so that no output is more readable
  // than those files.
  absl::StatusOr<Examples> ReadExamples() const {
    if (dev_.empty()) return ReadAndHoldOut();
    RETURN_IF_ERROR(CheckOutsideCorpus(out_, {train_, dev_}));
    ASSIGN_OR_RETURN(const LabelledFiles dev, ListLabelledFiles(dev_));
    ASSIGN_OR_RETURN(const LabelledFiles train, ListLabelledFiles(train_, dev.files));
    for (const LabelledFiles* set : {&train, &dev}) RestrictOutputToReadersOf(set->files, out_);
    Examples examples;
    ASSIGN_OR_RETURN(examples.train, task_.Open(train));
    ASSIGN_OR_RETURN(examples.train_survey, SurveyItems(examples.train));
    std::vector<std::string> trained_classes = examples.train.declared_classes;
    for (const ClassCount& found : examples.train_survey.classes) {
      trained_classes.push_back(found.name);
    }
    ASSIGN_OR_RETURN(examples.dev, task_.ReadDev(dev, [&] { return trained_classes; }));
    ASSIGN_OR_RETURN(examples.dev_survey, SurveyItems(StreamOf(examples.dev)));
    RETURN_IF_ERROR(CheckDevIsNotTrainedOn(examples.train_survey, examples.dev_survey));
    return examples;
  }

  // Like ReadExamples, without --dev.
  absl::StatusOr<Examples> ReadAndHoldOut() const {
    RETURN_IF_ERROR(CheckOutsideCorpus(out_, {train_}));
    ASSIGN_OR_RETURN(const LabelledFiles files, ListLabelledFiles(train_));
    RestrictOutputToReadersOf(files.files, out_);
    ASSIGN_OR_RETURN(const ItemStream all, task_.Open(files));
    Examples examples;
    ASSIGN_OR_RETURN(examples.train_survey, SurveyItems(all));
    ASSIGN_OR_RETURN(const HeldOutItems split, HoldOut(all));
    examples.train = split.train;
    ASSIGN_OR_RETURN(examples.dev, task_.CollectDev(split.dev));
    ASSIGN_OR_RETURN(examples.dev_survey, SurveyItems(StreamOf(examples.dev)));
    Say("without --dev, %s of those are held out for scoring, and not trained on",
        WithCommas(examples.dev.items_size()));
    return examples;
  }

  std::string model_;
  std::vector<std::string> overrides_;
  TaskFlags task_;
  Path train_;
  Path dev_;
  Path out_;
  double epochs_ = 0;
  std::string keep_best_;
  bool weight_classes_ = false;
  Placement placement_;
};

}  // namespace

std::unique_ptr<Command> FinetuneCommand() { return std::make_unique<Finetune>(); }

}  // namespace drover
