#include "dataloader/task/settings.h"

#include <algorithm>

#include "common/job/job_values.h"

namespace drover {
namespace {

TaskSettings BertPaperSettings(Task task) {
  switch (task) {
    case TASK_SQUAD:
      return {.learning_rate = 5e-5};
    case TASK_SQUAD2:
      return {.learning_rate = 5e-5, .batch = 48, .epochs = 2};
    case TASK_SWAG:
      return {.batch = 16};
    case TASK_TOKENS:
    case TASK_MULTILABEL:
      return {.learning_rate = 5e-5, .min_steps = 100};
    case TASK_EMBED:
      return {.epochs = 1, .min_steps = 100};
    default:  // Three epochs of a user's small file would be too few steps to learn from.
      return {.min_steps = IsUserDefined(task) ? 100 : 1};
  }
}

}  // namespace

TaskSettings PublishedSettings(Task task, const ModelConfig& model,
                               const SettingsByTask& family_settings) {
  const auto published = family_settings.find(NameOf(task));
  TaskSettings settings =
      published == family_settings.end() ? BertPaperSettings(task) : published->second;
  const int positions = MaxLength(model);
  settings.length =
      SpecOf(task).head == HEAD_SPAN ? std::min(settings.length, positions) : positions;
  return settings;
}

}  // namespace drover
