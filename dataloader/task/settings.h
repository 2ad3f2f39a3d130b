// Chooses the default fine-tuning hyperparameters for a task and a model.
#pragma once

#include "common/job/task_settings.h"
#include "dataloader/task/tasks.h"

namespace drover {

// Returns the task's entry in `family_settings`, which are those published with the model's family,
// or else the BERT paper's settings. Only question answering keeps the
// published length. For any other task, the length is the model's number of positions.
TaskSettings PublishedSettings(Task task, const ModelConfig& model,
                               const SettingsByTask& family_settings);

}  // namespace drover
