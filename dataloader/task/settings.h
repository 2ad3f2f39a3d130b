// The fine-tuning settings of the BERT and ALBERT papers. DistilBERT takes BERT's.
#pragma once

#include <cstdint>

#include "dataloader/task/tasks.h"

namespace drover {

struct TaskSettings {
  double learning_rate = 2e-5;
  int batch = 32;
  double epochs = 3;
  double warmup_share = 0.1;
  int length = 128;
  double dropout = -1;  // In the encoder. If negative, the model's own.
  int64_t least_steps = 1;
};

// With a length that the model has positions for.
TaskSettings PublishedSettings(Task task, const ModelConfig& model);

}  // namespace drover
