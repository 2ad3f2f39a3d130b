#include "dataloader/task/settings.h"

#include <algorithm>
#include <array>

namespace drover {
namespace {

// The paper counts steps on the whole training set. As epochs, they also suit a part of it.
struct AlbertRow {
  Task task;
  double learning_rate;
  int batch;
  double steps;
  double warmup_steps;
  double dropout;
  double examples;
};

constexpr auto kAlbert = std::to_array<AlbertRow>({
    {TASK_COLA, 1e-5, 16, 5336, 320, 0, 8551},
    {TASK_STSB, 2e-5, 16, 3598, 214, 0, 5749},
    {TASK_SST2, 1e-5, 32, 20935, 1256, 0, 67349},
    {TASK_MNLI, 3e-5, 128, 10000, 1000, 0, 392702},
    {TASK_QNLI, 1e-5, 32, 33112, 1986, 0, 104743},
    {TASK_QQP, 5e-5, 128, 14000, 1000, 0.1, 363846},
    {TASK_RTE, 3e-5, 32, 800, 200, 0.1, 2490},
    {TASK_MRPC, 2e-5, 32, 800, 200, 0, 3668},
    {TASK_WNLI, 2e-5, 16, 2000, 250, 0.1, 635},
    {TASK_SQUAD, 5e-5, 48, 3649, 365, 0, 87599},
    {TASK_SQUAD2, 3e-5, 48, 8144, 814, 0, 130319},
    {TASK_RACE, 1e-5, 32, 12000, 1000, 0, 87866},  // At 2e-5 with dropout, version 2 diverges.
});

TaskSettings OfBert(Task task) {
  switch (task) {
    case TASK_SQUAD:
      return {.learning_rate = 5e-5};
    case TASK_SQUAD2:
      return {.learning_rate = 5e-5, .batch = 48, .epochs = 2};
    case TASK_SWAG:
      return {.batch = 16};
    default:  // Three epochs of a small file would be too few steps to learn from.
      return {.least_steps = IsUserDefined(task) ? 100 : 1};
  }
}

}  // namespace

TaskSettings PublishedSettings(Task task, const ModelConfig& model) {
  TaskSettings settings = OfBert(task);
  const auto* row = std::ranges::find(kAlbert, task, &AlbertRow::task);
  if (model.family() == FAMILY_ALBERT && row != kAlbert.end()) {
    settings = {.learning_rate = row->learning_rate,
                .batch = row->batch,
                .epochs = row->steps * row->batch / row->examples,
                .warmup_share = row->warmup_steps / row->steps,
                .length = task == TASK_SQUAD ? 384 : 512,
                .dropout = row->dropout};
  }
  const int positions = model.max_position_embeddings();
  settings.length =
      SpecOf(task).head == HEAD_SPAN ? std::min(settings.length, positions) : positions;
  return settings;
}

}  // namespace drover
