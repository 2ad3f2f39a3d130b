#include "trainer/tasks/task_model.h"

#include <algorithm>
#include <cmath>

#include "common/job/heads.h"
#include "trainer/tasks/embedding_training.h"
#include "trainer/tasks/fine_tuning.h"

namespace drover {

std::unique_ptr<Objective> MakeTaskObjective(const Model& model, const Model* teacher,
                                             const Job& job) {
  if (HasEmbeddingHead(model.config)) {
    return teacher == nullptr ? std::make_unique<EmbeddingTraining>(model)
                              : std::make_unique<EmbeddingTraining>(model, *teacher, job.distill());
  }
  auto objective = teacher == nullptr
                       ? std::make_unique<FineTuning>(model)
                       : std::make_unique<FineTuning>(model, *teacher, job.distill());
  if (const auto& weights = job.objective().class_weights(); !weights.empty()) {
    objective->SetClassWeights({weights.begin(), weights.end()}, model.compute.device);
  }
  return objective;
}

int64_t TaskModel::CountOutputs(const EncodedItem& item) const {
  int64_t rows = 0;
  for (const Example& sequence : item.sequences) {
    rows += HasOutputsPerToken(config_) ? std::ssize(sequence.ids) : 1;
  }
  return rows * TaskOutputs(config_);
}

std::vector<std::vector<float>> TaskModel::OutputsByItem(std::span<const EncodedItem> items) {
  std::vector<Example> sequences;
  for (const EncodedItem& item : items) {
    sequences.insert(sequences.end(), item.sequences.begin(), item.sequences.end());
  }
  std::vector<float> all;
  for (const Batch& batch : pack_(sequences)) {
    const int64_t rows = HasOutputsPerToken(config_) ? batch.real_rows() : std::ssize(batch.labels);
    const at::Tensor outputs = objective_->Predict(batch).narrow(0, 0, rows).cpu().contiguous();
    const std::span values(outputs.const_data_ptr<float>(), outputs.numel());
    all.insert(all.end(), values.begin(), values.end());
  }

  std::vector<std::vector<float>> by_item;
  auto next = all.begin();
  for (const EncodedItem& item : items) {
    by_item.emplace_back(next, next + CountOutputs(item));
    next += CountOutputs(item);
  }
  return by_item;
}

absl::Status CheckFinite(std::span<const float> outputs, std::string_view model, const Item& item) {
  if (std::ranges::all_of(outputs, [](float value) { return std::isfinite(value); })) {
    return absl::OkStatus();
  }
  return Failure("%s: its output for %s is not finite. Check its weights, or try fp32.", model,
                 item.where());
}

}  // namespace drover
