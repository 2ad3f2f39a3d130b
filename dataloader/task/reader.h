#pragma once

#include "dataloader/task/columns.h"
#include "dataloader/task/items.pb.h"

namespace drover {

struct TaskReading {
  Task task = TASK_CLASSIFY;
  Columns columns;  // Those left empty are found in each file.
  ReadOptions options;
};

// Reads a file, or all files under a folder, and says what it found and left out. Errors name the
// file and line, and finding no item is one.
absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReading& reading);

}  // namespace drover
