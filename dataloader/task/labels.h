// Decides a task's classes, in the order of a model's outputs. The length is left to the caller.
#pragma once

#include <string>
#include <vector>

#include "dataloader/task/survey.h"
#include "dataloader/task/tasks.h"

namespace drover {

// For a model that has a head already, and keeps it. If the names of its classes do not match those
// of the `items`, `class_order` takes their place. An error if that does not match either.
absl::StatusOr<TaskInfo> FitTaskToHead(const ItemSurvey& items, const ModelConfig& model,
                                       const std::vector<std::string>& class_order);

// For training `model` on the `items`. The classes keep the model's order if it has the same ones.
absl::StatusOr<TaskInfo> FitTaskForTraining(const ItemSurvey& items, const ModelConfig& model);

// The error for a --class-order that FitTaskToHead did not need.
absl::Status UnusedClassOrder();

}  // namespace drover
