// Reads what `drover finetune` needs to know about its starting model and teacher before it can
// encode the examples: their configs, tokenizers and trained lengths.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "dataloader/task/labelled_data.h"
#include "dataloader/task/survey.h"

namespace drover {

// A description of a model, without its weights.
struct ModelSummary {
  ModelConfig config;
  Path tokenizer_folder;
  int trained_length = 0;
};

// Describes the model `name`, without reading or downloading a Hugging Face folder's weights.
// `for_embeddings` describes it as StoredModel::UseForEmbeddings would.
absl::StatusOr<ModelSummary> ReadModelSummary(const std::string& name, bool for_embeddings = false);

// The model that fine-tuning starts from, and the teacher if there is one.
struct FinetuneModels {
  ModelSummary start;
  std::optional<ModelSummary> teacher;
};

// Describes the model `start` and the job's teacher, without reading a Hugging Face folder's
// weights. If `run` is resuming an `earlier` job, its own records are used, since the originals may
// be gone.
absl::StatusOr<FinetuneModels> ReadModelSummaries(const std::string& start, Task task,
                                                  const JobFile& file, const RunDir& run,
                                                  const std::optional<Job>& earlier);

// Returns the task with its classes in the order of the model's outputs. A student takes the
// teacher's classes and order. The result's length is not set yet.
absl::StatusOr<TaskInfo> FitTask(const FinetuneModels& models, const JobFile& file,
                                 const ItemSurvey& train,
                                 const std::vector<std::string>& class_order);

// Sets the limits on the examples' length in `options`. The maximum is the job's phases.0.length if
// that is given, or else the default for the task. A run that resumes keeps its earlier length.
absl::Status SetLengthLimits(const FinetuneModels& models, const JobFile& file,
                             const std::optional<Job>& earlier, LabelledDataOptions& options);

}  // namespace drover
