// Matches the classes in a file to the outputs of a model.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "dataloader/task/items.pb.h"
#include "dataloader/task/tasks.h"

namespace drover {

// For a model that has a head already, and keeps it. An error if it cannot take the `items`.
absl::StatusOr<TaskInfo> FitTaskToHead(const LabelledItems& items, const ModelConfig& model,
                                       int length);

// For training `model` on the `items`. The classes keep the model's order if it has the same ones.
absl::StatusOr<TaskInfo> FitTaskForTraining(const LabelledItems& items, const ModelConfig& model,
                                            int length);

// Finds a class by its name, exactly or apart from case; or by its number, where that is clear.
class LabelIndex {
 public:
  explicit LabelIndex(const TaskInfo& task);

  // An error with the item's place if the model has no such class.
  absl::StatusOr<int> Find(const Item& item) const;

  // Of two classes, the one whose F1 is reported.
  int positive() const;

 private:
  std::vector<std::string> names_;
  std::map<std::string, int> by_spelling_;
  bool published_;
};

}  // namespace drover
