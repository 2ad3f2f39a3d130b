// The tasks, as their authors and Hugging Face publish them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/job/heads.h"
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

// From its name for --task, in which case and hyphens do not matter.
absl::StatusOr<Task> ParseTask(std::string_view name);

// All those names, with commas between.
std::string TaskNames();

// Whether its columns and labels are the user's choice, and not those of a published data set.
inline bool IsUserDefined(Task task) { return task == TASK_CLASSIFY || task == TASK_REGRESS; }

}  // namespace drover
