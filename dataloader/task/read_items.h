// Reads the items of a labelled set from its files, with the TaskReader of the task's head.
#pragma once

#include "dataloader/task/columns.h"
#include "dataloader/task/items.h"
#include "dataloader/task/label_census.h"
#include "dataloader/task/labelled_files.h"

namespace drover {

// Says how to interpret a labelled set's files.
struct TaskReadOptions {
  Task task = TASK_CLASSIFY;
  Columns columns;  // The columns that the user named. The others are detected in each file.
  ReadOptions options;
  HeaderChoice header = HeaderChoice::kDetect;
  LabelOptions labels;
};

// Reads the files once to decide what their labels mean, and returns a stream that parses them
// again on each pass. The first pass prints what it found and what it dropped. Errors name the file
// and line, and a set without any item is an error.
absl::StatusOr<ItemStream> OpenItems(const LabelledFiles& set, const TaskReadOptions& reading);

// Reads into memory all the items of a file, or of all the files under a folder.
absl::StatusOr<LabelledItems> ReadItems(const Path& input, const TaskReadOptions& reading);

}  // namespace drover
