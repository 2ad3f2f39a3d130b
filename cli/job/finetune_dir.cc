#include "cli/job/finetune_dir.h"

#include <algorithm>
#include <set>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "artifacts/hf/config.h"
#include "artifacts/tensor_layout.h"
#include "cli/job/check_job.h"
#include "cli/job/export_model.h"
#include "cli/job/worker_command.h"
#include "cluster/slurm/batch_script.h"
#include "common/console.h"
#include "common/job/phases.h"
#include "common/json.h"
#include "common/staged_folder.h"
#include "coordinator/run/run_status.h"
#include "dataloader/dataset.h"
#include "dataloader/task/labelled_data.h"
#include "dataloader/task/predictions_file.h"

namespace drover {
namespace {

// The contents of finetune.json. That file marks a folder as the --out of `drover finetune`, and
// lists the checksums of the files that Drover wrote there, to tell them from the user's own.
class FinetuneRecord {
 public:
  // Returns an error if a newer Drover wrote the file.
  static absl::StatusOr<FinetuneRecord> Read(const Path& path) {
    ASSIGN_OR_RETURN(const Json json, ReadJsonObject(path));
    if (ValueOr(json, "format_version", 0).value_or(0) > kFormatVersion) {
      return BadInput("%s is from a newer Drover. Use that one, or choose a new --out.",
                      path.parent_path().string());
    }
    FinetuneRecord record;
    for (const Json& checksum : json.value("written", Json::array())) {
      if (checksum.is_string()) record.checksums_.insert(checksum.get<std::string>());
    }
    return record;
  }

  absl::Status Write(const Path& path) const {
    return WriteFileAtomically(
        path, Dump({{"format_version", kFormatVersion}, {"written", checksums_}}) + "\n");
  }

  // Records that Drover wrote `file`.
  absl::Status Add(const Path& file) {
    ASSIGN_OR_RETURN(const MappedFile mapped, MappedFile::Open(file));
    checksums_.insert(ChecksumOf(mapped.bytes()));
    return absl::OkStatus();
  }

  // Whether a file with the same contents as `file` has been added.
  bool Has(const Path& file) const {
    const absl::StatusOr<MappedFile> mapped = MappedFile::Open(file);
    return mapped.ok() && checksums_.contains(ChecksumOf(mapped->bytes()));
  }

 private:
  static constexpr int kFormatVersion = 2;

  std::set<std::string> checksums_;
};

// The key of results.json that lists the steps among which evaluation.keep_best chose.
constexpr const char* kCandidatesKey = "best_of";

// The folder's .gitignore. Uploads to the Hugging Face hub obey it too.
constexpr std::string_view kGitIgnore =
    "# These hold the examples and the run's token, and are not for publishing.\n"
    "data/\nrun/\npredictions.jsonl\n.staging*\n";

// Creates `folder` if needed, and removes the group's and others' permissions on it.
absl::Status MakePrivateFolder(const Path& folder) {
  RETURN_IF_ERROR(MakeFolders(folder));
  std::error_code error;
  std::filesystem::permissions(
      folder, std::filesystem::perms::group_all | std::filesystem::perms::others_all,
      std::filesystem::perm_options::remove, error);
  if (!error) return absl::OkStatus();
  return BadInput("cannot keep others out of %s: %s", folder.string(), error.message());
}

// Returns the files in `folder` and in its subfolders.
absl::StatusOr<std::vector<Path>> ListFilesWithin(const Path& folder) {
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(folder));
  std::vector<Path> files;
  for (const Path& entry : entries) {
    ASSIGN_OR_RETURN(const std::vector<Path> own,
                     IsFolder(entry) ? ListFilesWithin(entry) : std::vector{entry});
    files.insert(files.end(), own.begin(), own.end());
  }
  return files;
}

bool HaveSameBytes(const Path& a, const Path& b) {
  const absl::StatusOr<MappedFile> first = MappedFile::Open(a);
  const absl::StatusOr<MappedFile> second = MappedFile::Open(b);
  return first.ok() && second.ok() && first->bytes() == second->bytes();
}

// Returns a string that identifies the training examples and the dev set of the data set `data`.
absl::StatusOr<std::string> ContentOf(const Path& data) {
  ASSIGN_OR_RETURN(const auto opened, Dataset::Open(data));
  ASSIGN_OR_RETURN(const LabelledItems dev, LoadItems(data / kDevItemsFile));
  return opened->fingerprint() + ContentChecksum(dev);
}

// Whether two models have the same weights in their last layer. Training always changes that layer,
// so comparing it is enough to tell two models of one run apart.
absl::StatusOr<bool> HaveSameLastLayer(const StoredModel& a, const StoredModel& b) {
  const std::vector<TensorSpec> tensors = ModelTensors(a.config());
  for (const TensorSpec& tensor : std::span(tensors).last(2)) {
    if (!b.HasTensor(tensor)) return false;
    std::vector<float> of_a(tensor.size());
    std::vector<float> of_b(tensor.size());
    RETURN_IF_ERROR(a.Read(tensor, 0, of_a));
    RETURN_IF_ERROR(b.Read(tensor, 0, of_b));
    if (of_a != of_b) return false;
  }
  return true;
}

// Says what to change in a fine-tuning whose model gives one answer to everything.
std::string CollapseAdvice(const Job& job) {
  constexpr int64_t kFewSteps = 300;
  constexpr double kHighRate = 1e-4;
  const double rate = job.schedule().has_learning_rate() ? job.schedule().learning_rate()
                                                         : job.phases(0).learning_rate();
  return absl::StrFormat(
      "The model has collapsed, and is no better than the commonest answer. %s Also check with "
      "`drover eval --data` that the starting model has a context gain well above 0.",
      rate > kHighRate ? absl::StrFormat("Try a lower learning rate than %g.", rate)
      : TotalSteps(job) < kFewSteps
          ? absl::StrFormat("Try more --epochs: it took only %d steps.", TotalSteps(job))
          : absl::StrFormat("Try another seed, or other learning rates than %g.", rate));
}

}  // namespace

std::optional<FinetuneDir> FinetuneDir::Around(const Path& run_dir) {
  FinetuneDir parent(Absolute(run_dir).parent_path());
  if (!Exists(parent.marker()) || parent.run().root() != Absolute(run_dir)) return std::nullopt;
  return parent;
}

std::optional<Path> FinetuneDir::TrainingDataOf(const Path& model) {
  const FinetuneDir folder = Around(model).value_or(FinetuneDir(model));
  if (Exists(folder.marker()) && Exists(folder.data() / Dataset::kManifestFile)) {
    return folder.data();
  }
  return std::nullopt;
}

absl::Status FinetuneDir::CheckIsNewOrResumable() const {
  if (!Exists(marker())) return CheckIsNewFolder(root_);
  RETURN_IF_ERROR(FinetuneRecord::Read(marker()).status());
  const bool is_whole = run().exists() && (!is_finished() || IsFolder(data()));
  if (is_whole || (!is_finished() && !Exists(root_ / kHfConfigFile))) return absl::OkStatus();
  return BadInput("%s holds a finished model without its run/ or data/. Choose a new --out.",
                  root_.string());
}

// Creates data/ and run/ for their owner only, and a .gitignore that lists them.
absl::Status FinetuneDir::KeepPrivate() const {
  RETURN_IF_ERROR(MakePrivateFolder(data()));
  RETURN_IF_ERROR(MakePrivateFolder(run().root()));
  const Path ignore = root_ / ".gitignore";
  return Exists(ignore) ? absl::OkStatus() : WriteFileAtomically(ignore, kGitIgnore);
}

// Returns an error if the run has a checkpoint that was trained on other examples, or at another
// length, than those of the data set `new_data`.
absl::Status FinetuneDir::CheckSameTraining(const Path& new_data) const {
  if (!run().exists()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::optional<Checkpoint> saved,
                   Checkpoint::OpenNewestIntact(run(), INT64_MAX, ShardSelection::None()));
  ASSIGN_OR_RETURN(const auto data, Dataset::Open(new_data));
  if (!saved) return absl::OkStatus();
  const CheckpointManifest& was = saved->manifest();
  if (was.data_fingerprint() == data->fingerprint() &&
      was.job().phases(0).length() == data->manifest().task().length()) {
    return absl::OkStatus();
  }
  return BadInput(
      "%s was trained on other examples: the training file, the task, the length or the "
      "vocabulary differs. Restore it, or choose a new --out.",
      root_.string());
}

// Writes the data set to a temporary folder, and returns an error unless it equals data/. `state`
// is the state of the run, for the message.
absl::Status FinetuneDir::CheckSameData(const DataWriter& write, std::string_view state) const {
  const Path scratch = TemporaryPath();
  const absl::Cleanup remove = [&] { RemoveRecursively(scratch).IgnoreError(); };
  RETURN_IF_ERROR(MakePrivateFolder(scratch));
  RETURN_IF_ERROR(write(scratch));
  RETURN_IF_ERROR(CheckSameTraining(scratch));
  ASSIGN_OR_RETURN(const std::string wanted, ContentOf(scratch));
  ASSIGN_OR_RETURN(const std::string present, ContentOf(data()));
  if (wanted == present) return absl::OkStatus();
  return BadInput(
      "%s is %s, with other examples or another --positive-class. Choose a new --out, or score "
      "its model with `drover eval --task`.",
      root_.string(), state);
}

absl::Status FinetuneDir::SetData(const DataWriter& write) const {
  if (!Exists(marker())) {
    const auto fill = [&](const Path& folder) -> absl::Status {
      const FinetuneDir staged(folder);
      RETURN_IF_ERROR(staged.KeepPrivate());
      RETURN_IF_ERROR(write(staged.data()));
      return FinetuneRecord().Write(staged.marker());
    };
    return CreateFolderAtomically(root_, fill, marker().filename().string());
  }
  if (is_finished()) return CheckSameData(write, state::kFinished);
  if (run().exists()) {
    ASSIGN_OR_RETURN(const RunStatus status, ReadStatus(run()));
    if (IsLive(status)) return CheckSameData(write, status.state());
  }
  // Use a folder of our own, because another process may be scoring the model in staging().
  const Path staged = UniquePartialPath(staging());
  const absl::Cleanup remove = [&] { RemoveRecursively(staged).IgnoreError(); };
  RETURN_IF_ERROR(CreateFolderAtomically(staged, [&](const Path& folder) -> absl::Status {
    RETURN_IF_ERROR(MakePrivateFolder(folder));
    RETURN_IF_ERROR(write(folder));
    return CheckSameTraining(folder);
  }));
  RETURN_IF_ERROR(KeepPrivate());
  return MoveLabelledData(staged, data());
}

absl::Status FinetuneDir::RefuseChange(std::string_view change) const {
  return BadInput("%s is finished, and never changes, but %s. Choose a new --out.", root_.string(),
                  change);
}

absl::Status FinetuneDir::CheckFinishedWith(JobFile file) const {
  ASSIGN_OR_RETURN(MergedJob merged, EffectiveJob(std::move(file), run().root()));
  ASSIGN_OR_RETURN(const RunRequest request, CheckJob(std::move(merged), run().root()));
  ASSIGN_OR_RETURN(StoredModel exported, StoredModel::Open(root_));
  if (exported.IsEmbeddingModel()) RETURN_IF_ERROR(exported.UseForEmbeddings());
  // After a choice of the best step, the last of the candidates is the run's end.
  const Json candidates =
      ReadJsonObject(results()).value_or(Json::object()).value(kCandidatesKey, Json::array());
  const int64_t own_step = exported.training().step();
  const int64_t steps =
      candidates.empty() ? own_step : ValueOr<int64_t>(candidates.back(), "step", 0).value_or(0);
  if (const int64_t asked = TotalSteps(request.file.job); asked != steps) {
    return RefuseChange(absl::StrFormat("this job has %d steps where it had %d", asked, steps));
  }
  ASSIGN_OR_RETURN(const StoredModel last, StoredModel::Open(run().root()));
  if (last.training().step() != steps) return RefuseChange("its run has changed since");
  ASSIGN_OR_RETURN(const StoredModel trained, StoredModel::Open(run().checkpoint(own_step)));
  ASSIGN_OR_RETURN(const bool same, HaveSameLastLayer(trained, exported));
  if (!same) return RefuseChange("its run has changed since");
  // FindStart refuses any other setting that differs from the run's.
  RETURN_IF_ERROR(FindStart(request).status());
  Say("done: %s already has the model, results.json and predictions.jsonl", ShellQuote(root_));
  return absl::OkStatus();
}

// Moves the files in staging() into the folder, without replacing any that the user made or edited.
absl::Status FinetuneDir::PublishStaged() const {
  ASSIGN_OR_RETURN(FinetuneRecord record, FinetuneRecord::Read(marker()));
  ASSIGN_OR_RETURN(std::vector<Path> files, ListFilesWithin(staging()));
  const auto target_of = [&](const Path& file) {
    return root_ / file.lexically_relative(staging());
  };
  // Move results.json last, so that whenever it exists it describes the model beside it.
  std::ranges::stable_partition(
      files, [&](const Path& file) { return file.filename() != results().filename(); });
  // If the folder already has these weights, a config or tokenizer that the user has edited still
  // belongs to this model, and is kept.
  const bool has_weights = HaveSameBytes(staging() / kHfWeightFiles[0], root_ / kHfWeightFiles[0]);
  std::vector<Path> to_move;
  for (const Path& file : files) {
    const Path target = target_of(file);
    const bool is_free = target == predictions() ? CheckPredictionsPath(target).ok()
                                                 : !Exists(target) || record.Has(target);
    if (is_free) {
      to_move.push_back(file);
    } else if (target != predictions() && (has_weights || target.filename() == "README.md")) {
      if (!HaveSameBytes(file, target)) Say("keeping %s as it is", target.string());
    } else {
      return BadInput(
          "%s is not as Drover wrote it, and is in the way. Move it, and run this again.",
          target.string());
    }
  }
  for (const Path& file : to_move) RETURN_IF_ERROR(record.Add(file));
  RETURN_IF_ERROR(record.Write(marker()));
  for (const Path& file : to_move) {
    RETURN_IF_ERROR(MakeFolders(target_of(file).parent_path()));
    RETURN_IF_ERROR(RenameDurably(file, target_of(file)));
  }
  return absl::OkStatus();
}

absl::Status FinetuneDir::Finish(const Job& job, LivenessPipe& liveness) const {
  if (is_finished()) {
    Say("done. %s keeps the model and scores that it had. Next: drover export %s --out DIR",
        root_.string(), ShellQuote(run().root()));
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(RemoveRecursively(staging()));
  const absl::Cleanup remove = [&] { RemoveRecursively(staging()).IgnoreError(); };
  Path model = run().root();
  Json choice = Json::object();
  if (const std::string& score = job.evaluation().keep_best(); !score.empty()) {
    ASSIGN_OR_RETURN(const Json candidates, ScoreCandidates(job, liveness));
    const int64_t step = (*std::ranges::max_element(candidates, {}, [&](const Json& candidate) {
      return candidate[score].get<double>();
    }))["step"];
    Say("keeping step %d. It is chosen on the dev set, so its scores there are optimistic.", step);
    model = run().checkpoint(step);
    choice = {{"best_step", step}, {kCandidatesKey, candidates}};
  }
  RETURN_IF_ERROR(ExportModel(model, staging()).status());
  ScoreRequest request = RequestFor(job, staging());
  request.mutable_models(0)->set_training_data(data().string());
  request.set_predictions((staging() / predictions().filename()).string());
  request.set_more_results(Dump(choice));
  RETURN_IF_ERROR(Score(request, liveness));
  RETURN_IF_ERROR(PublishStaged());
  Say("done: %s has the model, results.json and predictions.jsonl", ShellQuote(root_));
  if (ReadJsonObject(results()).value_or(Json()).contains("collapsed"))
    SayLine(CollapseAdvice(job));
  return absl::OkStatus();
}

}  // namespace drover
