// Builds the job that `drover finetune` runs, from the published settings and the user's overrides.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "dataloader/dataset.h"
#include "dataloader/task/settings.h"

namespace drover {

// Parses KEY=VALUE overrides into a job that has only those keys, and at least one phase. Refuses
// the keys that the command's own arguments set, such as model.from.
absl::StatusOr<JobFile> ParseFinetuneOverrides(const std::vector<std::string>& overrides);

// Everything that decides the job, other than the user's overrides.
struct FinetuneInputs {
  std::string model;  // The path or Hub name of the starting model.
  const Dataset& data;
  TaskSettings settings;
  double epochs = 0;                     // The value of --epochs, or 0 if it was not given.
  bool renames_teacher_classes = false;  // Whether --class-order was given.
  std::optional<Job> earlier;  // The job of the run being resumed, which replaces `settings`.
};

// Fills in the settings that the user left out of `file.job`. Also sets `file.before_overrides` to
// the job without the user's overrides, as loading a job file does.
absl::Status FillInSettings(const FinetuneInputs& inputs, JobFile& file);

}  // namespace drover
