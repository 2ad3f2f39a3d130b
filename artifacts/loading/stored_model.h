// Opens a trained model from disk, whether it is a Drover checkpoint or a Hugging Face folder, and
// exports it for Transformers.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "artifacts/checkpoint/checkpoint.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/tensor_names.h"
#include "artifacts/hf/weights.h"
#include "artifacts/loading/added_rows.h"
#include "common/json.h"

namespace drover {

// The file in which an export stores its TrainingRecord, and that file's format version.
inline constexpr const char* kTrainingRecordFile = "drover.json";
inline constexpr int kTrainingRecordVersion = 2;

// A model on disk: a run's latest checkpoint, one of its checkpoints/step-N folders, or a
// Hugging Face folder.
class StoredModel {
 public:
  // Opens the model at `path`. For a Hugging Face folder, prints the tensors that Drover ignores.
  static absl::StatusOr<StoredModel> Open(const Path& path);

  // From now on, reads each weight as its mean over the run's newest `count` checkpoints.
  absl::Status AverageCheckpoints(int count);

  // The steps of those checkpoints in increasing order, or nothing if there is no average.
  std::vector<int64_t> AveragedSteps() const;

  const ModelConfig& config() const { return config_; }

  // How the model was trained. For a model that Drover did not train, the record has the family's
  // published objective, and no step or tokenizer fingerprint.
  const TrainingRecord& training() const { return training_; }

  const Path& tokenizer_folder() const { return tokenizer_folder_; }

  // The run and the job that trained the model. Both are absent for a Hugging Face folder.
  const std::optional<RunDir>& run() const { return run_; }
  const Job* job() const { return checkpoint_ ? &checkpoint_->manifest().job() : nullptr; }

  // The tensors of a Hugging Face folder. Empty for a checkpoint.
  const HfWeights& hf_weights() const { return hf_weights_; }

  // The config.json of a Hugging Face folder. An empty object for a checkpoint.
  const Json& hf_config() const { return hf_config_; }

  // Returns the keys of config.json that config() does not hold, and that an export keeps. A
  // checkpoint has those of the model that its run started from.
  absl::StatusOr<Json> KeptConfig() const;

  // The checkpoint's manifest, or null for a Hugging Face folder.
  const CheckpointManifest* manifest() const {
    return checkpoint_ ? &checkpoint_->manifest() : nullptr;
  }

  // Returns the `license` in a Hugging Face folder's card. A checkpoint has that of the model that
  // its run started from, or else of its teacher. Empty if there is none.
  std::string License() const;

  // Whether the model is a checkpoint of a run that has diverged, and has not been rolled back.
  bool IsOfDivergedRun() const;

  // Whether the model stores a tensor with the name and the shape of `tensor`.
  bool HasTensor(const TensorSpec& tensor) const;

  // The number of parameters in the tensors that the model stores.
  int64_t parameters() const;

  // The size of the weight files or, for a checkpoint, of the weights that an export would have.
  int64_t bytes() const;

  // Returns OK if the model has `head` with all of its weights. Otherwise the error names the head
  // that the model has instead, or the first missing tensor.
  absl::Status CheckHasHead(Head head) const;

  // Whether the model was saved to give embeddings: by Drover, or by sentence-transformers.
  bool IsEmbeddingModel() const;

  // From now on, treats the model as one with HEAD_EMBEDDING: its own if it IsEmbeddingModel, and
  // otherwise the normalised mean of its states. Fails if Drover lacks one of the model's modules.
  absl::Status UseForEmbeddings();

  // Treats the last layer of the task head as absent from now on, so that a job with other outputs
  // initialises a new one. Prints the names of the dropped tensors.
  void DropTaskOutput();

  // Makes the model's vocabulary as large as its tokenizer's, which has `pieces`. Other trainers
  // pad the embeddings with rows that no token has. Those rows are reported, and are treated as
  // absent from now on. Any other difference is an error.
  absl::Status FitToVocabulary(int pieces);

  // Adds a token to the vocabulary for each entry of `replaced`. Its embedding and its output bias
  // are the means of those of the entry's tokens.
  void AddTokens(const std::vector<std::vector<int32_t>>& replaced);

  // Raises max_position_embeddings to `positions`. A position table grows by repeating its rows.
  void AddPositions(int positions);

  // Whether AddTokens or AddPositions has lengthened a table that the model has.
  bool has_added_rows() const;

  // MaxLength of the model as it is on disk, without added positions.
  int StoredMaxLength() const;

  // Fills `values` with the elements of `tensor` that start at index `first`. Returns an error if
  // the model does not store `tensor`.
  absl::Status Read(const TensorSpec& tensor, int64_t first, std::span<float> values) const;

  // Writes the stored tensors into one safetensors file, under Drover's names.
  absl::StatusOr<FileDigest> WriteWeights(const Path& file) const;

  // Writes the weights, config.json and the training record into `folder`. The caller adds the
  // tokenizer's files.
  absl::Status Export(const Path& folder, const SpecialIds& ids, int trained_length) const;

 private:
  absl::Status DescribeCheckpoint(const RunDir& run);
  absl::Status OpenHfFolder(const Path& folder);

  // Like Read, for the tensor as it is on disk.
  absl::Status ReadStored(const TensorSpec& tensor, int64_t first, std::span<float> values) const;

  // Like Read, for the mean of the averaged checkpoints.
  absl::Status ReadAverage(const TensorSpec& tensor, int64_t first, std::span<float> values) const;

  // Returns config() with the sentence-pair head turned on if the model can have its pooler. Its
  // tensors are all those that the model may store.
  ModelConfig FullConfig() const;

  // Whether the model stores `tensor`, which must be a tensor of FullConfig(). Only a head's
  // tensors can be missing.
  bool Has(const TensorSpec& tensor) const;

  // Writes the files with which sentence-transformers loads an export.
  absl::Status ExportSentenceModules(const Path& folder, int trained_length) const;

  // Returns the config.json of an export.
  absl::StatusOr<Json> ExportedConfig(const SpecialIds& ids) const;

  // Writes those of `tensors` that the model stores into a safetensors file, in fp32, each under
  // its `hf_name`.
  absl::StatusOr<FileDigest> Write(const Path& file, std::vector<HfTensor> tensors) const;

  Path path_;
  ModelConfig config_;
  TrainingRecord training_;
  Path tokenizer_folder_;
  std::optional<RunDir> run_;
  std::optional<Checkpoint> checkpoint_;
  std::vector<Checkpoint> earlier_checkpoints_;  // Averaged with checkpoint_. The oldest is first.
  Json hf_config_ = Json::object();
  HfWeights hf_weights_;
  bool without_task_output_ = false;
  std::map<std::string, AddedRows> added_rows_;  // Keyed by the tensor's name.
};

// Returns the paths whose permissions decide who may read the model at `path`. The list covers
// runs, checkpoints and Hugging Face folders alike, so some of the paths will not exist.
std::vector<Path> WeightFilesOf(const Path& path);

}  // namespace drover
