// Runs a model with any task head.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "dataloader/task/task_reader.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"

namespace drover {

// Returns the objective that trains the model's task head as `job` says. `teacher` may be null. The
// models must outlive the result.
std::unique_ptr<Objective> MakeTaskObjective(const Model& model, const Model* teacher,
                                             const Job& job);

// Applies a trained model to items. Not thread-safe.
class TaskModel {
 public:
  // Packs sequences into micro-batches, keeping their order.
  using Packer = std::function<std::vector<Batch>(std::span<const Example>)>;

  // `model` must outlive this object.
  TaskModel(const Model& model, Packer pack)
      : config_(model.config),
        objective_(MakeTaskObjective(model, nullptr, {})),
        pack_(std::move(pack)) {}

  // Returns the head's outputs for each item, on the host, as TaskScorer::Predict takes them. The
  // items need no labels.
  std::vector<std::vector<float>> OutputsByItem(std::span<const EncodedItem> items);

  // Returns the number of outputs that `item` has.
  int64_t CountOutputs(const EncodedItem& item) const;

 private:
  const ModelConfig& config_;
  std::unique_ptr<Objective> objective_;
  Packer pack_;
};

// Returns a Failure, which names the `model` and the `item`, unless all its `outputs` are finite.
absl::Status CheckFinite(std::span<const float> outputs, std::string_view model, const Item& item);

}  // namespace drover
