// Chooses the columns that a task reads, from the fields of a file's first record.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/json.h"
#include "dataloader/task/tasks.h"

namespace drover {

// The names of the columns that a task reads. In a table without a header they are numbers from 1.
struct Columns {
  std::string text;
  std::string pair;  // The column of the second text. Empty if the examples are single texts.
  std::string label;
  std::string negative;                 // For embeddings: a text that is unlike the first.
  std::vector<std::string> indicators;  // In place of `label`: a 0/1 column for each class.
};

// Fills in the columns that the user has not `given`, for a labelled file. If only the label is
// lacking, IsMissingField is true of the error.
absl::StatusOr<Columns> ChooseColumns(const Json& record, Task task, Columns given);

// Like ChooseColumns, for texts to predict on. `pairs` says whether the model reads two texts, if
// that is known.
absl::StatusOr<Columns> ChooseInputColumns(const Json& record, Task task, Columns given,
                                           std::optional<bool> pairs);

// Whether the column `name` is one of `columns`.
bool IsAssigned(std::string_view name, const Columns& columns);

// Whether `text` has three or more words and few digits, which rules out dates and addresses.
bool IsProse(std::string_view text);

// Says which columns are read, as in: "body" as the text and "stars" as the label.
std::string Describe(const Columns& columns);

}  // namespace drover
