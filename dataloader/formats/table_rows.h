// Reads the rows of data in a CSV or TSV table, for corpora and for labelled files.
#pragma once

#include <functional>

#include "dataloader/formats/rows.h"

namespace drover {

// What the first row of a table shows.
struct TableShape {
  bool has_header = false;
  size_t columns = 0;  // The number of fields that every row must have.
};

// The callbacks of ReadTableRows.
struct TableHandler {
  // Is called once, with the first row. ReadTableRows adds the file and line to its error.
  std::function<absl::StatusOr<TableShape>(const Row& first)> start;
  // Is called with each row of data, and the number of its first line.
  std::function<absl::Status(const Row& row, int64_t line)> take;
};

// Passes a table's rows of data to `handler`, and each malformed one to `rejections`. Repeated
// headers, a second header row and totals rows are left out and counted.
absl::Status ReadTableRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                           const TableHandler& handler);

}  // namespace drover
