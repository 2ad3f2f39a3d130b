#include "artifacts/stored_model.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "artifacts/hf_config.h"
#include "artifacts/hf_names.h"
#include "artifacts/layout.h"
#include "artifacts/presets.h"
#include "common/job_values.h"
#include "common/manifest_io.h"
#include "common/phases.h"

namespace drover {
namespace {

constexpr int kRecordVersion = 1;
constexpr const char* kRecordFile = "drover.json";
constexpr const char* kConfigFile = "config.json";
constexpr const char* kWeightsFile = "model.safetensors";

// Also under the names that older files and bare encoders use.
const StoredTensor* FindHfTensor(const SafetensorsFile& file, const std::string& name,
                                 Family family) {
  const std::string old_name = absl::StrReplaceAll(
      name, {{"LayerNorm.weight", "LayerNorm.gamma"}, {"LayerNorm.bias", "LayerNorm.beta"}});
  for (const std::string& full : {name, old_name}) {
    const std::string bare(absl::StripPrefix(full, NameOf(family) + "."));
    for (const std::string& candidate : {full, bare}) {
      if (const StoredTensor* tensor = file.Find(candidate)) return tensor;
    }
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<StoredModel> StoredModel::Open(const Path& path) {
  StoredModel model;
  model.path_ = path;
  model.training_.set_format_version(kRecordVersion);
  if (const RunDir run(path); run.exists()) {
    ASSIGN_OR_RETURN(model.checkpoint_, Checkpoint::OpenNewest(run));
    RETURN_IF_ERROR(model.DescribeCheckpoint(run));
  } else if (const RunDir owner(Absolute(path).parent_path().parent_path());
             IsFolder(path) && owner.exists() &&
             Absolute(path).filename().string().starts_with("step-")) {
    ASSIGN_OR_RETURN(model.checkpoint_, Checkpoint::Open(path));
    RETURN_IF_ERROR(model.DescribeCheckpoint(owner));
  } else if (Exists(path / kConfigFile)) {
    RETURN_IF_ERROR(model.OpenHfFolder(path));
  } else {
    return BadInput("%s %s. Give a run directory, or a Hugging Face folder with %s and %s.",
                    path.string(), Exists(path) ? "is not a model" : "does not exist", kConfigFile,
                    kWeightsFile);
  }
  return model;
}

absl::Status StoredModel::DescribeCheckpoint(const RunDir& run) {
  if (!checkpoint_) {
    return BadInput("%s has no checkpoint yet. Let it train to its first save.", path_.string());
  }
  const CheckpointManifest& manifest = checkpoint_->manifest();
  config_ = manifest.job().model();
  tokenizer_folder_ = run.tokenizer();
  training_.set_step(manifest.step());
  training_.set_length(PhaseOf(manifest.job(), manifest.step()).length());
  training_.set_tokenizer_fingerprint(manifest.tokenizer_fingerprint());
  *training_.mutable_objective() = manifest.job().objective();
  return absl::OkStatus();
}

absl::Status StoredModel::OpenHfFolder(const Path& folder) {
  ASSIGN_OR_RETURN(config_, ReadHfConfig(folder / kConfigFile));
  tokenizer_folder_ = folder;
  const Path weights = folder / kWeightsFile;
  ASSIGN_OR_RETURN(MappedFile mapped, MappedFile::Open(weights));
  ASSIGN_OR_RETURN(hf_file_, SafetensorsFile::Parse(std::move(mapped), weights));

  config_.set_pair_head(config_.family() != FAMILY_DISTILBERT);
  for (const auto& [hf_name, tensor] : HfTensors(config_)) {
    const StoredTensor* stored = FindHfTensor(hf_file_, hf_name, config_.family());
    if (stored == nullptr) {
      if (tensor.name.starts_with("pair.")) config_.set_pair_head(false);
      if (tensor.name.starts_with("pair.") || tensor.name.starts_with("mlm.")) continue;
      return Damaged("%s has no tensor %s, which its config calls for", weights.string(), hf_name);
    }
    if (!stored->is_float() || stored->shape != tensor.shape) {
      return Damaged("%s: %s is %s [%s], but its config calls for floats [%s]", weights.string(),
                     hf_name, stored->dtype, absl::StrJoin(stored->shape, ", "),
                     absl::StrJoin(tensor.shape, ", "));
    }
    hf_tensors_[tensor.name] = *stored;
  }

  if (Exists(folder / kRecordFile)) {
    ASSIGN_OR_RETURN(training_, ReadManifest<TrainingRecord>(folder / kRecordFile, kRecordVersion));
  } else {
    training_.set_length(std::min(128, config_.max_position_embeddings()));
    *training_.mutable_objective() = PublishedObjective(config_.family());
  }
  if (!config_.pair_head()) training_.mutable_objective()->set_pair_task(PAIR_TASK_NONE);
  return absl::OkStatus();
}

bool StoredModel::Has(const TensorSpec& tensor) const {
  if (checkpoint_) return config_.pair_head() || !tensor.name.starts_with("pair.");
  return hf_tensors_.contains(tensor.name);
}

absl::Status StoredModel::Read(const TensorSpec& tensor, std::span<float> values) const {
  if (checkpoint_) return checkpoint_->Read(kCheckpointBuffers[0], tensor, values);
  const auto found = hf_tensors_.find(tensor.name);
  if (found == hf_tensors_.end() || found->second.shape != tensor.shape) {
    return BadInput("%s has no weights for %s. Use a model saved with its masked-LM head.",
                    path_.string(), tensor.name);
  }
  found->second.ReadFloats(0, values);
  return absl::OkStatus();
}

absl::Status StoredModel::Pin(const Path& file) const {
  std::vector<std::vector<float>> weights;
  std::vector<TensorToWrite> tensors;
  for (const TensorSpec& tensor : ModelTensors(config_)) {
    if (!Has(tensor)) continue;
    RETURN_IF_ERROR(Read(tensor, weights.emplace_back(tensor.size())));
    tensors.push_back({tensor.name, tensor.shape, weights.back()});
  }
  const Path aside = Path(file).concat(".partial");
  RETURN_IF_ERROR(WriteSafetensors(aside, tensors).status());
  return RenameDurably(aside, file);
}

absl::Status StoredModel::Export(const Path& folder, int pad_token_id) const {
  std::map<std::string, std::vector<float>> weights;
  for (const TensorSpec& tensor : ModelTensors(config_)) {
    weights[tensor.name].resize(tensor.size());
    RETURN_IF_ERROR(Read(tensor, weights[tensor.name]));
  }
  std::vector<TensorToWrite> tensors;
  for (const auto& [hf_name, tensor] : HfTensors(config_)) {
    tensors.push_back({hf_name, tensor.shape, weights[tensor.name]});
  }
  RETURN_IF_ERROR(WriteSafetensors(folder / kWeightsFile, tensors).status());
  RETURN_IF_ERROR(WriteHfConfig(folder / kConfigFile, config_, pad_token_id));
  return WriteManifest(folder / kRecordFile, training_);
}

}  // namespace drover
