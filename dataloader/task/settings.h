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
  int length = 384;     // The most that an example may have, or a window on a passage.
  double dropout = -1;  // In the encoder. If negative, the model's own.
  int64_t least_steps = 1;
};

// Only a passage's window has the published length. Other texts may fill the model's positions.
TaskSettings PublishedSettings(Task task, const ModelConfig& model);

}  // namespace drover
