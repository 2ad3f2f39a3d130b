// Turns a record into items, in the layouts that the tasks are published in. An error reads as the
// rest of a sentence that begins with a place, and is NotFound if a column is missing.
#pragma once

#include <vector>

#include "dataloader/task/columns.h"
#include "dataloader/task/items.pb.h"

namespace drover {

// For classes and numbers.
absl::StatusOr<Item> ParseRow(const Json& record, Task task, const Columns& columns);

// One of SQuAD's `qas`, or a flat record as Hugging Face has them.
absl::StatusOr<Item> ParseQuestion(const Json& question, const std::string& passage, Task task);

absl::StatusOr<Item> ParseSwag(const Json& record);

// An article with all its questions, or a flat record of one.
absl::StatusOr<std::vector<Item>> ParseRace(const Json& record);

}  // namespace drover
