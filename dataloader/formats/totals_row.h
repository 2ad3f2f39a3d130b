// Recognises the rows of totals and averages that spreadsheets put below a table.
#pragma once

#include <cstdint>
#include <vector>

#include "dataloader/formats/rows.h"

namespace drover {

// Keeps the sum of each column of a table. A totals row is told by its numbers, because a text such
// as "Average" may also be an example.
class ColumnTotals {
 public:
  enum class Match : uint8_t {
    kNo,
    kIfLast,  // The row is a totals row if no data follows it.
    kYes,     // The row is a total or a subtotal, wherever it stands.
  };

  // Adds a row of data to the sums.
  void Add(const Row& row);

  // Starts the sums of the next subtotal at 0.
  void EndGroup();

  // Returns whether `row` sums up the rows that have been added.
  Match Compare(const Row& row) const;

 private:
  struct Column {
    int64_t numbers = 0;
    double sum = 0;
    double group_sum = 0;  // The sum since EndGroup.
    double largest = 0;    // The largest absolute value.
  };

  std::vector<Column> columns_;
};

// Returns whether `row` belongs to a table's footer if it follows a totals row: it is a note in one
// field, or a further statistic such as a median.
bool ContinuesFooter(const Row& row);

}  // namespace drover
