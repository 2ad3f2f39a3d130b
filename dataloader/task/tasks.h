// The tasks, as their authors and Hugging Face publish them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/heads.h"
#include "common/status.h"
#include "dataloader/dataset.pb.h"

namespace drover {

using Names = std::vector<std::string_view>;

struct TaskSpec {
  Head head = HEAD_CLASSES;
  Names labels;  // A file may give one by its index here. Empty if the data names them.
  // What its columns may be called, best first.
  Names text;
  Names pair;
  Names label;
};

const TaskSpec& SpecOf(Task task);

// From what --task calls it.
absl::StatusOr<Task> ParseTask(std::string_view name);
std::string TaskNames();

// Whether it is the user's own, with columns and labels of their choosing.
inline bool IsOwn(Task task) { return task == TASK_CLASSIFY || task == TASK_REGRESS; }

}  // namespace drover
