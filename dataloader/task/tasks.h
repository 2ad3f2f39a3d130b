// The table of fine-tuning tasks: each one's head, classes and column names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/job/heads.h"
#include "common/status.h"
#include "dataloader/dataset.pb.h"

namespace drover {

using Names = std::vector<std::string_view>;

// Describes one value of --task, as its authors and Hugging Face publish its files.
struct TaskSpec {
  Head head = HEAD_CLASSES;

  // The published class names. A file may also give a class by its index in this list. Empty if the
  // task has no classes, or if the user's data names them.
  Names classes;

  // The names that each column may have, in order of preference. Empty if the head's reader knows
  // the task's fields itself.
  Names text_columns;
  Names pair_columns;
  Names label_columns;
  Names negative_columns;

  // If not empty, the label that marks a row on which the annotators disagreed. Such rows are
  // dropped and counted.
  std::string_view no_consensus_label;

  // In question answering: whether a question may have no answer in its passage.
  bool allows_no_answer = false;
};

const TaskSpec& SpecOf(Task task);

// Returns the task that --task calls `name`, ignoring case.
absl::StatusOr<Task> ParseTask(std::string_view name);

// Returns the names of all tasks, separated by commas.
std::string TaskNames();

// Whether the task's columns and labels come from the user's data, not from a published data set.
inline bool IsUserDefined(Task task) {
  return task == TASK_CLASSIFY || task == TASK_REGRESS || task == TASK_TOKENS ||
         task == TASK_MULTILABEL || task == TASK_EMBED;
}

// Whether the user's data names the task's classes.
inline bool HasOwnClasses(Task task) {
  return IsUserDefined(task) && SpecOf(SpecOf(task).head).outputs == kOutputPerLabel;
}

// Whether the task's labels are measurements: values to predict, or the similarities of pairs.
inline bool HasNumberLabels(Task task) {
  return SpecOf(task).head == HEAD_NUMBER || task == TASK_EMBED;
}

}  // namespace drover
