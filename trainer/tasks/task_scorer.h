#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/json.h"
#include "dataloader/task/encoder.h"

namespace drover {

// Turns a head's outputs into predictions, and these into its task's measures.
class TaskScorer {
 public:
  // F1 is that of the `positive` class, or without one the mean over classes.
  static std::unique_ptr<TaskScorer> For(const TaskInfo& task, std::optional<int> positive);

  virtual ~TaskScorer() = default;

  // `outputs` are those of the item's sequences, in order.
  virtual void Add(const Item& item, const EncodedItem& encoded,
                   std::span<const float> outputs) = 0;

  virtual Json Measures() const = 0;

  // By item.
  const std::vector<Json>& predictions() const { return predictions_; }

 protected:
  std::vector<Json> predictions_;
};

}  // namespace drover
