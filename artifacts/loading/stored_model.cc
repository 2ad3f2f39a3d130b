#include "artifacts/loading/stored_model.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "artifacts/families/family.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/head.h"
#include "artifacts/hf/kept_keys.h"
#include "artifacts/hf/other_formats.h"
#include "artifacts/hf/sentence_modules.h"
#include "artifacts/hf/tensor_names.h"
#include "artifacts/loading/pinned_weights.h"
#include "artifacts/tensor_layout.h"
#include "common/console.h"
#include "common/job/phases.h"
#include "common/json.h"
#include "common/manifest_io.h"
#include "common/yaml_parser.h"

namespace drover {
namespace {

// Weights are converted to fp32 and written this many elements at a time, to bound memory.
constexpr int64_t kCopyElements = 1 << 20;

constexpr const char* kPositionTable = "embeddings.position.weight";

// If `path` is a checkpoint folder, returns the run that it belongs to. Either `path` or the run's
// checkpoints/ may be a symbolic link, so the path is tried both resolved and as given.
std::optional<RunDir> RunOfCheckpoint(const Path& path) {
  std::error_code ignored;
  for (Path folder :
       {Absolute(path), std::filesystem::absolute(path, ignored).lexically_normal()}) {
    if (!folder.has_filename()) folder = folder.parent_path();
    if (!IsFolder(folder) || !folder.filename().string().starts_with("step-")) continue;
    Path root = folder.parent_path().parent_path();
    if (root.filename() == "checkpoints" && !RunDir(root).exists()) root = root.parent_path();
    if (RunDir run(root); run.exists() && IsFolder(run.tokenizer())) return run;
  }
  return std::nullopt;
}

// Whether the run's coordinator ended it as diverged, and nobody has rolled it back since.
bool HasDiverged(const RunDir& run) {
  const Json status = ReadJsonObject(run.status()).value_or(Json::object());
  return ValueOr<std::string>(status, "state", "").value_or("") == "diverged" &&
         ValueOr(status, "rollbacks", 0).value_or(0) == run.rollbacks().size();
}

// Returns an error if the run, whose newest checkpoint is `last`, has diverged.
absl::Status CheckNotDiverged(const RunDir& run, const CheckpointManifest& last) {
  const bool ended_badly = last.step() == TotalSteps(last.job()) && EndsDiverged(last.state());
  if (!ended_badly && !HasDiverged(run)) return absl::OkStatus();
  return BadInput("%s has diverged. Roll it back, or name one of the checkpoints in %s.",
                  run.root().string(), run.checkpoints().string());
}

}  // namespace

absl::StatusOr<StoredModel> StoredModel::Open(const Path& path) {
  StoredModel model;
  model.path_ = path;
  if (const RunDir run(path); run.exists()) {
    ASSIGN_OR_RETURN(model.checkpoint_, Checkpoint::OpenLatest(run));
    if (model.checkpoint_) RETURN_IF_ERROR(CheckNotDiverged(run, model.checkpoint_->manifest()));
    RETURN_IF_ERROR(model.DescribeCheckpoint(run));
  } else if (const std::optional<RunDir> owner = RunOfCheckpoint(path)) {
    ASSIGN_OR_RETURN(model.checkpoint_, Checkpoint::Open(path));
    RETURN_IF_ERROR(model.DescribeCheckpoint(*owner));
  } else if (Exists(path / kHfConfigFile)) {
    RETURN_IF_ERROR(model.OpenHfFolder(path));
  } else if (ReadCheckpointManifest(path).value_or(CheckpointManifest()).step() > 0) {
    return BadInput(
        "%s is a checkpoint, but its run's tokenizer/ is missing. Name it as "
        "RUN/checkpoints/step-N, "
        "and if need be copy tokenizer/ from the data set into RUN.",
        path.string());
  } else {
    RETURN_IF_ERROR(RefuseOtherModelFormats(path));
    return BadInput(
        "%s %s. Give a run directory, a Hugging Face folder with %s and weights, or a hub name.",
        path.string(), Exists(path) ? "is not a model" : "does not exist", kHfConfigFile);
  }
  return model;
}

absl::Status StoredModel::DescribeCheckpoint(const RunDir& run) {
  if (!checkpoint_) {
    return BadInput("%s has no checkpoint yet. Let it train to its first save.", path_.string());
  }
  const CheckpointManifest& manifest = checkpoint_->manifest();
  config_ = ModelOfPhase(manifest.job(), PhaseOf(manifest.job(), manifest.step()));
  config_.clear_bridge_size();
  config_.clear_freeze();
  run_ = run;
  tokenizer_folder_ = run.tokenizer();
  training_.set_step(manifest.step());
  training_.set_length(PhaseOf(manifest.job(), manifest.step()).length());
  training_.set_tokenizer_fingerprint(manifest.tokenizer_fingerprint());
  *training_.mutable_objective() = manifest.job().objective();
  return absl::OkStatus();
}

absl::Status StoredModel::OpenHfFolder(const Path& folder) {
  ASSIGN_OR_RETURN(config_, ReadHfConfig(folder / kHfConfigFile));
  ASSIGN_OR_RETURN(hf_config_, ReadJsonObject(folder / kHfConfigFile));
  ASSIGN_OR_RETURN(hf_weights_, ReadHfWeights(folder, config_));
  tokenizer_folder_ = folder;
  constexpr std::array kPairHead = {"pair.pooler.weight", "pair.pooler.bias", "pair.output.weight",
                                    "pair.output.bias"};
  const auto is_stored = [&](const char* name) { return hf_weights_.tensors.contains(name); };
  config_.set_pair_head(std::ranges::all_of(kPairHead, is_stored));
  if (!hf_weights_.unused.empty()) {
    Say("%s has tensors that Drover does not use: %s", folder.string(),
        ShortList(hf_weights_.unused));
  }

  if (Exists(folder / kTrainingRecordFile)) {
    ASSIGN_OR_RETURN(training_, ReadManifest<TrainingRecord>(folder / kTrainingRecordFile,
                                                             kTrainingRecordVersion));
  } else {
    training_.set_length(std::min(128, MaxLength(config_)));
    *training_.mutable_objective() = FamilyOf(config_).objective;
    training_.mutable_objective()->set_match_pair_ends(true);
  }
  if (!config_.pair_head()) training_.mutable_objective()->set_pair_task(PAIR_TASK_NONE);
  return absl::OkStatus();
}

absl::StatusOr<Json> StoredModel::KeptConfig() const {
  if (!checkpoint_) {
    absl::StatusOr<Json> kept = KeptHfKeys(hf_config_, config_);
    if (!kept.ok()) return Annotate(kept.status(), (path_ / kHfConfigFile).string());
    return kept;
  }
  Json kept = Json::object();
  if (config_.has_from()) {
    ASSIGN_OR_RETURN(kept, ReadPinnedConfig(run_->initial_weights()));
  }
  // The dropout that the run's own head was trained with replaces the original's.
  WriteHfHead(config_, kept);
  return KeptHfKeys(kept, config_);
}

std::string StoredModel::License() const {
  if (checkpoint_) {
    const Path copy = config_.has_from() ? run_->initial_weights() : run_->teacher_weights();
    return ReadPinnedRecord(copy).value_or(PinnedWeights()).license();
  }
  const std::string card = ReadFile(path_ / "README.md").value_or("");
  if (!card.starts_with("---")) return "";
  const absl::StatusOr<YAML::Node> metadata =
      ParseYaml(card.substr(0, card.find("\n---")), "README.md", /*with_lines=*/false);
  if (!metadata.ok() || !metadata->IsMap()) return "";
  const auto license = (*metadata)["license"].as<std::string>("");
  // The hub's names for licences are plain words, and anything else could be markup.
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '+';
  };
  return std::ranges::all_of(license, is_plain) ? license : "";
}

bool StoredModel::IsOfDivergedRun() const {
  return checkpoint_ && !CheckNotDiverged(*run_, checkpoint_->manifest()).ok();
}

ModelConfig StoredModel::FullConfig() const {
  ModelConfig full = config_;
  full.set_pair_head(MayHavePooler(full));
  return full;
}

int64_t StoredModel::parameters() const {
  int64_t count = 0;
  for (const TensorSpec& tensor : ModelTensors(FullConfig())) {
    if (Has(tensor)) count += tensor.size();
  }
  return count;
}

int64_t StoredModel::bytes() const {
  if (!checkpoint_) return hf_weights_.bytes;
  int64_t elements = 0;
  for (const HfTensor& exported : HfTensors(config_)) elements += ElementCount(exported.shape());
  return elements * int64_t{sizeof(float)};
}

bool StoredModel::Has(const TensorSpec& tensor) const {
  if (without_task_output_ && tensor.name.starts_with("task.")) return false;
  if (checkpoint_) {
    return config_.pair_head() || HasClassifier(config_) || !tensor.name.starts_with("pair.");
  }
  return hf_weights_.tensors.contains(tensor.name);
}

bool StoredModel::HasTensor(const TensorSpec& tensor) const {
  return std::ranges::any_of(ModelTensors(FullConfig()), [&](const TensorSpec& own) {
    return own.name == tensor.name && own.shape == tensor.shape && Has(own);
  });
}

absl::Status StoredModel::CheckHasHead(Head head) const {
  const std::string remedy =
      IsTaskHead(head) ? "Use a model that was fine-tuned for the task; see drover finetune."
                       : "Use a model saved with its masked-LM head.";
  if (IsTaskHead(head) && !HasTaskHead(config_) && !hf_weights_.other_head.empty()) {
    return BadInput("%s has a head that Drover does not support: in %s, %s. %s", path_.string(),
                    kHfConfigFile, DescribeHfHead(hf_config_), remedy);
  }
  if (SpecOf(head).outputs == kOutputPerLabel && !HasTaskHead(config_)) {
    return BadInput("%s has no head for %s. %s", path_.string(), PurposeOf(head), remedy);
  }
  if (config_.head() != head) {
    return BadInput("%s has a head for %s, not for %s. %s", path_.string(),
                    PurposeOf(config_.head()), PurposeOf(head), remedy);
  }
  for (const auto& [hf_name, parts] : HfTensors(config_)) {
    if (!Has(parts[0])) {
      return BadInput("%s has no weights for %s. %s", path_.string(), hf_name, remedy);
    }
  }
  return absl::OkStatus();
}

bool StoredModel::IsEmbeddingModel() const {
  return HasEmbeddingHead(config_) ||
         (!checkpoint_ && !HasTaskHead(config_) && HasSentenceModules(path_));
}

absl::Status StoredModel::UseForEmbeddings() {
  if (HasEmbeddingHead(config_)) return absl::OkStatus();
  EmbeddingConfig embedding;
  if (IsEmbeddingModel()) {
    ASSIGN_OR_RETURN(embedding, ReadEmbeddingConfig(path_));
    ASSIGN_OR_RETURN(StoredTensors projection, ReadProjection(path_, config_.hidden_size()));
    hf_weights_.tensors.merge(projection);
    SayNamedPrompts(path_);
  }
  config_.set_head(HEAD_EMBEDDING);
  config_.set_pair_head(false);
  config_.clear_labels();
  config_.clear_classifier_dropout_prob();
  *config_.mutable_sentence_embedding() = embedding;
  return absl::OkStatus();
}

void StoredModel::DropTaskOutput() {
  std::vector<std::string> dropped;
  for (const auto& [hf_name, parts] : HfTensors(config_)) {
    if (parts[0].name.starts_with("task.") && Has(parts[0])) dropped.push_back(hf_name);
  }
  std::ranges::sort(dropped);
  if (!dropped.empty()) {
    Say("%s has a head that this job does not use: %s", path_.string(), ShortList(dropped));
  }
  without_task_output_ = true;
}

absl::Status StoredModel::FitToVocabulary(int pieces) {
  const int rows = config_.vocab_size();
  if (pieces == rows) return absl::OkStatus();
  // Only a model that Drover trained has a tokenizer fingerprint, and Drover never pads.
  if (pieces > rows || !training_.tokenizer_fingerprint().empty()) {
    return BadInput(
        "%s: its vocabulary has %d pieces, but its vocab_size is %d. Check that the tokenizer's "
        "files belong to this model.",
        path_.string(), pieces, rows);
  }
  Say("%s has %d rows of embeddings for %d pieces. The last %d are padding, and are left out.",
      path_.string(), rows, pieces, rows - pieces);
  config_.set_vocab_size(pieces);
  return absl::OkStatus();
}

void StoredModel::AddTokens(const std::vector<std::vector<int32_t>>& replaced) {
  for (const char* name : {"embeddings.word.weight", "mlm.output.bias"}) {
    added_rows_[name] = {.stored_rows = config_.vocab_size(), .sources = replaced};
  }
  config_.set_vocab_size(config_.vocab_size() + static_cast<int>(replaced.size()));
}

void StoredModel::AddPositions(int positions) {
  AddedRows& added = added_rows_[kPositionTable];
  added.stored_rows = config_.max_position_embeddings();
  const int offset = config_.position_offset();
  for (int row = config_.max_position_embeddings(); row < positions; ++row) {
    added.sources.push_back({offset + ((row - offset) % MaxLength(config_))});
  }
  config_.set_max_position_embeddings(positions);
}

bool StoredModel::has_added_rows() const {
  return std::ranges::any_of(ModelTensors(config_), [&](const TensorSpec& tensor) {
    const auto added = added_rows_.find(tensor.name);
    return added != added_rows_.end() && !added->second.sources.empty();
  });
}

int StoredModel::StoredMaxLength() const {
  const auto added = added_rows_.find(kPositionTable);
  const int64_t count = added == added_rows_.end() ? 0 : std::ssize(added->second.sources);
  return MaxLength(config_) - static_cast<int>(count);
}

absl::Status StoredModel::Read(const TensorSpec& tensor, int64_t first,
                               std::span<float> values) const {
  const auto added = added_rows_.find(tensor.name);
  if (added == added_rows_.end()) return ReadStored(tensor, first, values);
  TensorSpec stored = tensor;
  stored.shape[0] = added->second.stored_rows;
  return added->second.Read(
      [&](int64_t from, std::span<float> into) { return ReadStored(stored, from, into); },
      tensor.size() / tensor.shape[0], first, values);
}

absl::Status StoredModel::ReadStored(const TensorSpec& tensor, int64_t first,
                                     std::span<float> values) const {
  if (!earlier_checkpoints_.empty()) return ReadAverage(tensor, first, values);
  if (checkpoint_) return checkpoint_->Read(kCheckpointBuffers[0], tensor, values, first);
  if (!Has(tensor)) return BadInput("%s has no weights for %s", path_.string(), tensor.name);
  hf_weights_.tensors.at(tensor.name).ReadFloats(first, values);
  return absl::OkStatus();
}

absl::StatusOr<FileDigest> StoredModel::Write(const Path& file,
                                              std::vector<HfTensor> tensors) const {
  std::erase_if(tensors, [&](const HfTensor& named) { return !Has(named.first()); });
  std::vector<NamedShape> shapes;
  shapes.reserve(tensors.size());
  for (const HfTensor& named : tensors) shapes.push_back({named.hf_name, named.shape()});
  ASSIGN_OR_RETURN(FileWriter writer, StartSafetensors(file, shapes));
  std::vector<float> values;
  for (const auto& [name, parts] : tensors) {
    ShowProgress(absl::StrFormat("writing %s: %s", file.filename().string(), name));
    for (const TensorSpec& tensor : parts) {
      for (int64_t first = 0; first < tensor.size(); first += kCopyElements) {
        values.resize(std::min(kCopyElements, tensor.size() - first));
        RETURN_IF_ERROR(Read(tensor, first, values));
        RETURN_IF_ERROR(writer.Write(AsBytes(values)));
      }
    }
  }
  ClearProgress();
  return std::move(writer).Close();
}

absl::StatusOr<FileDigest> StoredModel::WriteWeights(const Path& file) const {
  std::vector<HfTensor> tensors;
  for (const TensorSpec& tensor : ModelTensors(FullConfig())) {
    tensors.push_back({tensor.name, {tensor}});
  }
  return Write(file, std::move(tensors));
}

absl::StatusOr<Json> StoredModel::ExportedConfig(const SpecialIds& ids) const {
  Json config = MakeHfConfig(config_, ids);
  ASSIGN_OR_RETURN(const Json kept, KeptConfig());
  AddKeptHfKeys(kept, config);
  if (checkpoint_) return config;

  CopyHfOutputKeys(hf_config_, config);
  if (!CheckHasHead(config_.head()).ok()) {
    // Drover has no class for a pair head without a masked-LM head, so the original's is kept.
    const std::string named = config_.pair_head() ? NamedHfClass(hf_config_) : "";
    config["architectures"][0] = named.empty() ? HfEncoderClass(config_) : named;
  }
  if (!MayHaveMaskedLmHead(config)) {
    config["tie_word_embeddings"] = hf_config_.value("tie_word_embeddings", Json(true));
  }
  return config;
}

absl::Status StoredModel::ExportSentenceModules(const Path& folder, int trained_length) const {
  RETURN_IF_ERROR(WriteSentenceModules(folder, config_, trained_length, checkpoint_ ? "" : path_));
  const std::vector<HfTensor> projection = ProjectionTensors(config_);
  if (projection.empty()) return absl::OkStatus();
  return Write(folder / kProjectionFolder / kHfWeightFiles[0], projection).status();
}

absl::Status StoredModel::Export(const Path& folder, const SpecialIds& ids,
                                 int trained_length) const {
  ASSIGN_OR_RETURN(const Json config, ExportedConfig(ids));
  std::vector<HfTensor> tensors = HfTensors(FullConfig());
  if (hf_weights_.tensors.contains(kUnusedBias)) {
    // The imported model had two different output biases. Write both back under their own names.
    HfTensor& bias = *std::ranges::find(tensors, "mlm.output.bias",
                                        [](const HfTensor& named) { return named.first().name; });
    const HfTensor unused{bias.hf_name, {{.name = kUnusedBias, .shape = bias.shape()}}};
    bias.hf_name = HfAlias(bias.first().name, config_.family());
    tensors.push_back(unused);
  }
  RETURN_IF_ERROR(Write(folder / kHfWeightFiles[0], std::move(tensors)).status());
  RETURN_IF_ERROR(WriteFileAtomically(folder / kHfConfigFile, Dump(config, 2) + "\n"));
  if (HasEmbeddingHead(config_)) RETURN_IF_ERROR(ExportSentenceModules(folder, trained_length));
  TrainingRecord record = training_;
  record.set_format_version(kTrainingRecordVersion);
  record.set_trained_length(trained_length);
  return WriteManifest(folder / kTrainingRecordFile, record);
}

std::vector<Path> WeightFilesOf(const Path& path) {
  std::vector<Path> files = {RunDir(path).settings(), RunDir(path).checkpoints(),
                             path / "manifest.json"};
  for (const auto& name : kHfWeightFiles) files.push_back(path / name);
  // config.json can name a file other than those.
  if (const absl::StatusOr<Path> found = FindHfWeightFile(path); found.ok())
    files.push_back(*found);
  return files;
}

}  // namespace drover
