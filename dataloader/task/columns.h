// Finds the columns that hold the texts and the label, in a file with one row for each example.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "dataloader/formats/records.h"
#include "dataloader/task/tasks.h"

namespace drover {

// The names of the columns that a task reads. In a table without a header they are numbers from 1.
struct Columns {
  std::string text;
  std::string pair;  // The column of the second text. Empty if the examples are single texts.
  std::string label;
};

// Whether `first`, the first row of a table, is a header. `given` are the user's column flags.
bool IsHeader(const Row& first, Task task, const Columns& given);

// Chooses the columns of one file from its first record. If the user left the choice of a
// `classify` or `regress` task's text to Drover, it also checks that no unused column holds prose,
// which would be text that the model should have seen. Each error names the flag that resolves it.
class ColumnFinder {
 public:
  // `given` holds the columns that the user named. The finder fills in the empty ones.
  ColumnFinder(Task task, Columns given) : task_(task), given_(std::move(given)) {}

  // Takes the file's next record. Returns an error if the first record lacks a needed column, or
  // once enough records show prose in an unused column.
  absl::Status Add(const Record& record);

  // Returns an error if an unused column held prose in a quarter or more of the sampled records.
  // Call it at the end of the file, which may have been too short for Add to decide.
  absl::Status CheckUnusedColumns() const;

  // The chosen columns. Empty until Add has accepted a record.
  const std::optional<Columns>& chosen() const { return chosen_; }

 private:
  Task task_;
  Columns given_;
  std::optional<Columns> chosen_;
  int sampled_records_ = 0;
  std::map<std::string, int> prose_values_by_column_;
};

}  // namespace drover
