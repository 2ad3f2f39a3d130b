// Which columns hold the texts and the label, in a task of one row for each example.
#pragma once

#include <string>

#include "common/json.h"
#include "dataloader/formats/rows.h"
#include "dataloader/task/tasks.h"

namespace drover {

struct Columns {
  std::string text;
  std::string pair;  // Empty for single texts.
  std::string label;
};

// Whether the column `name` is one of `columns`.
bool IsAssigned(std::string_view name, const Columns& columns);

// Whether the first row of a table names its columns.
bool IsHeader(const Row& first, Task task, const Columns& given);

// Completes the columns that the user has `given`, by a file's first record. An error names the
// flag that would settle it.
absl::StatusOr<Columns> ChooseColumns(const Json& record, Task task, Columns given);

}  // namespace drover
