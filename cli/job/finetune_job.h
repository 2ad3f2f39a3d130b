// The job of `drover finetune`: the published settings, under the user's overrides.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "dataloader/dataset.h"
#include "dataloader/task/settings.h"

namespace drover {

// Has one phase at least, and only the keys that the user gave.
absl::StatusOr<JobFile> ParseFinetuneOverrides(const std::vector<std::string>& overrides);

// What a job follows from, beside the user's overrides.
struct FinetuneInputs {
  std::string model;
  const Dataset& data;
  TaskSettings settings;
  double epochs = 0;  // The user's, or 0.
  bool renames_teacher_classes = false;
  std::optional<Job> earlier;  // That of a run that resumes. It takes the place of `settings`.
};

// Completes the job, and gives it the `before_overrides` that a job file would.
absl::Status FillInSettings(const FinetuneInputs& inputs, JobFile& file);

}  // namespace drover
