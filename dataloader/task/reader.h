#pragma once

#include "dataloader/task/columns.h"
#include "dataloader/task/items.h"
#include "dataloader/task/labelled_files.h"

namespace drover {

struct TaskReading {
  Task task = TASK_CLASSIFY;
  Columns columns;  // Those left empty are found in each file.
  ReadOptions options;
};

// Reads the files anew on each pass, and says after the first what it found and left out. Errors
// name the file and line, and finding no item is one.
absl::StatusOr<ItemStream> OpenItems(const LabelledFiles& set, const TaskReading& reading);

// Holds the items of a file, or of all files under a folder.
absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReading& reading);

}  // namespace drover
