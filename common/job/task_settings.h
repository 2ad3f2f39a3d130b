// The default hyperparameters of `drover finetune`. They are declared here because model families
// supply them and the data loader reads them, and neither includes the other.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace drover {

// Hyperparameters for fine-tuning on one task. The defaults are the BERT paper's.
struct TaskSettings {
  double learning_rate = 2e-5;
  int batch = 32;
  double epochs = 3;
  double warmup_ratio = 0.1;  // The fraction of the steps in which the learning rate rises.
  int length = 384;           // The maximum tokens in an example, or in a window on a passage.
  double dropout = -1;        // The encoder's dropout. If negative, the model keeps its own.
  int64_t min_steps = 1;      // A lower bound on the steps that `epochs` gives.
};

// Settings keyed by the task's name, as `--task` spells it: "cola", "squad2".
using SettingsByTask = std::map<std::string_view, TaskSettings>;

}  // namespace drover
