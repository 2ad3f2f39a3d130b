#pragma once

#include <map>
#include <string>

#include "dataloader/task/columns.h"

namespace drover {

// Looks in a file's first records for prose in a column that the model would not be given.
class SpareColumns {
 public:
  explicit SpareColumns(Columns used) : used_(std::move(used)) {}

  // Returns Check's result once it has seen enough records.
  absl::Status Add(const Json& record);

  // An error, with the flags that settle it, if a spare column holds prose.
  absl::Status Check() const;

 private:
  Columns used_;
  int records_ = 0;
  std::map<std::string, int> prose_values_;  // By column.
};

}  // namespace drover
