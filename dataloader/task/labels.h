// Decides a task's classes and their order among a model's outputs. The functions here return a
// TaskInfo whose length the caller must still set.
#pragma once

#include <string>
#include <vector>

#include "dataloader/task/survey.h"
#include "dataloader/task/tasks.h"

namespace drover {

// Matches the classes of `items` to those of a model whose head is already trained. If the model's
// own class names do not match, are only LABEL_n, or would be matched to numbers, the names in
// `class_order` (--class-order) replace them. Returns an error if the classes still do not match.
absl::StatusOr<TaskInfo> FitTaskToHead(const ItemSurvey& items, const ModelConfig& model,
                                       const std::vector<std::string>& class_order);

// Chooses the classes for training `model` on `items`: the published ones, those in the files'
// metadata, or the data's in sorted order. If the model already has the same classes, they keep its
// order and spelling.
absl::StatusOr<TaskInfo> FitTaskForTraining(const ItemSurvey& items, const ModelConfig& model);

// Makes `task` prepare texts as a model with the settings `embedding` expects them.
void SetTextPreprocessing(const EmbeddingConfig& embedding, TaskInfo& task);

// Returns the error for a --class-order that FitTaskToHead did not need.
absl::Status UnusedClassOrder();

}  // namespace drover
