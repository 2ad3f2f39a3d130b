#pragma once

#include <optional>
#include <span>
#include <string>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/hf/tensor_names.h"
#include "artifacts/hf/weights.h"

namespace drover {

// An export's TrainingRecord.
inline constexpr const char* kTrainingRecordFile = "drover.json";
inline constexpr int kTrainingRecordVersion = 2;

// A model on disk: a run's latest checkpoint, one of its checkpoints/step-N folders, or a
// Hugging Face folder.
class StoredModel {
 public:
  // Says which of a folder's tensors it has no use for.
  static absl::StatusOr<StoredModel> Open(const Path& path);

  const ModelConfig& config() const { return config_; }

  // For a model that Drover did not train: its family's objective, and no step or fingerprint.
  const TrainingRecord& training() const { return training_; }

  const Path& tokenizer_folder() const { return tokenizer_folder_; }

  // Where it was trained, and by what job. Both are absent for a Hugging Face folder.
  const std::optional<RunDir>& run() const { return run_; }
  const Job* job() const { return checkpoint_ ? &checkpoint_->manifest().job() : nullptr; }

  // Empty for a checkpoint.
  const HfWeights& hf_weights() const { return hf_weights_; }

  // Null for a Hugging Face folder.
  const CheckpointManifest* manifest() const {
    return checkpoint_ ? &checkpoint_->manifest() : nullptr;
  }

  // Whether it stores a tensor of that name and shape.
  bool HasTensor(const TensorSpec& tensor) const;

  // In the tensors that it stores.
  int64_t parameters() const;

  // Of the files of its weights, or for a run of those that an export would have.
  int64_t bytes() const;

  // Unless it has `head` whole, an error that names the head that it has instead, or the first
  // tensor that it lacks.
  absl::Status CheckHasHead(Head head) const;

  // Forgets the last layer of a task's head, for training towards other outputs, and says so.
  void DropTaskOutput();

  // Fills `values` from element `first` of `tensor` on. An error if it does not store `tensor`.
  absl::Status Read(const TensorSpec& tensor, int64_t first, std::span<float> values) const;

  // Writes the tensors that it has into one safetensors file, under Drover's names.
  absl::StatusOr<FileDigest> WriteWeights(const Path& file) const;

  // Writes the model's half of a Hugging Face folder: its config and the tensors that it has.
  absl::Status Export(const Path& folder, int pad_token_id, int trained_length) const;

 private:
  absl::Status DescribeCheckpoint(const RunDir& run);
  absl::Status OpenHfFolder(const Path& folder);

  // With every head that its family can have.
  ModelConfig FullConfig() const;

  // Whether the model stores `tensor`, which is one of FullConfig's. Only a head can be missing.
  bool Has(const TensorSpec& tensor) const;

  // `tensors` are ours, each with the name that the file gives it.
  absl::StatusOr<FileDigest> Write(const Path& file, std::vector<HfTensor> tensors) const;

  Path path_;
  ModelConfig config_;
  TrainingRecord training_;
  Path tokenizer_folder_;
  std::optional<RunDir> run_;
  std::optional<Checkpoint> checkpoint_;
  HfWeights hf_weights_;
  bool without_task_output_ = false;
};

// Where the weights of a model at `path` may lie, whichever kind it is. Their modes say who may
// read it.
std::vector<Path> WeightFilesOf(const Path& path);

}  // namespace drover
