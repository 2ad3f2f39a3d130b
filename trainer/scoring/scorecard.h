#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/json.h"
#include "dataloader/task/encoder.h"

namespace drover {

// Turns a head's outputs into predictions, and these into its task's measures.
class Scorecard {
 public:
  static std::unique_ptr<Scorecard> For(const TaskInfo& task);

  virtual ~Scorecard() = default;

  // `outputs` are those of the item's sequences, in order. `item` must outlive this object.
  virtual void Add(const Item& item, const EncodedItem& encoded,
                   std::span<const float> outputs) = 0;

  // Returns the measures, and completes the predictions.
  virtual Json Finish() = 0;

  // By item.
  const std::vector<Json>& predictions() const { return predictions_; }

 protected:
  std::vector<Json> predictions_;
};

}  // namespace drover
