#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "artifacts/checkpoint.h"

namespace drover {

// What a MODEL argument names: a run's newest whole checkpoint, one of its checkpoints/step-N
// folders, or a Hugging Face folder.
class StoredModel {
 public:
  static absl::StatusOr<StoredModel> Open(const Path& path);

  const ModelConfig& config() const { return config_; }

  // For a model that Drover did not train: its family's objective, and no step or fingerprint.
  const TrainingRecord& training() const { return training_; }

  const Path& tokenizer_folder() const { return tokenizer_folder_; }

  // Whether the model stores `tensor`. Only a head can be missing.
  bool Has(const TensorSpec& tensor) const;

  absl::Status Read(const TensorSpec& tensor, std::span<float> values) const;

  // Copies the tensors that it has into one safetensors file, under Drover's names.
  absl::Status Pin(const Path& file) const;

  // Writes the model's half of a Hugging Face folder, which is all but the tokenizer.
  absl::Status Export(const Path& folder, int pad_token_id) const;

 private:
  absl::Status DescribeCheckpoint(const RunDir& run);
  absl::Status OpenHfFolder(const Path& folder);

  Path path_;
  ModelConfig config_;
  TrainingRecord training_;
  Path tokenizer_folder_;
  std::optional<Checkpoint> checkpoint_;
  SafetensorsFile hf_file_;
  std::map<std::string, StoredTensor> hf_tensors_;  // By our names.
};

}  // namespace drover
