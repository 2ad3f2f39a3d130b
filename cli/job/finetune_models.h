// What `drover finetune` must know of its models in order to write the examples.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "dataloader/task/labelled_data.h"
#include "dataloader/task/survey.h"

namespace drover {

struct ModelOutline {
  ModelConfig config;
  Path tokenizer_folder;
  int trained_length = 0;
};

struct FinetuneModels {
  ModelOutline start;
  std::optional<ModelOutline> teacher;
};

// A run that resumes its `earlier` job has its own copies, and the originals may be gone. A Hugging
// Face folder's weights are left unread.
absl::StatusOr<FinetuneModels> OutlineModels(const std::string& start, const JobFile& file,
                                             const RunDir& run, const std::optional<Job>& earlier);

// The classes, which a student takes over from its teacher, in their order. It has no length yet.
absl::StatusOr<TaskInfo> FitTask(const FinetuneModels& models, const JobFile& file,
                                 const ItemSurvey& train,
                                 const std::vector<std::string>& class_order);

// Sets the bounds of the examples' length. A run that resumes keeps the length that it had.
absl::Status BoundLength(const FinetuneModels& models, const JobFile& file,
                         const std::optional<Job>& earlier, LabelledDataOptions& options);

}  // namespace drover
