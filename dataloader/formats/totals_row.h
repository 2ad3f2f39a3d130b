// Recognises the rows of totals and averages that spreadsheets put below a table.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "dataloader/formats/rows.h"

namespace drover {

// The number in each field of a row, for the fields that hold one.
using RowNumbers = std::vector<std::optional<double>>;

// Replaces `numbers` with those of `row`, and reuses its memory.
void ParseRowNumbers(const Row& row, RowNumbers& numbers);

// Keeps the sum of each column of a table. A totals row is told by its numbers, because a text such
// as "Average" may also be an example.
class ColumnTotals {
 public:
  // In order of increasing evidence.
  enum class Match : uint8_t {
    kNo,
    kAmbiguousIfLast,  // If no data follows it, the row could be a totals row or an example.
    kIfLast,           // The row is a totals row if no data follows it.
    kYes,              // The row is a total or a subtotal, wherever it stands.
  };

  // Adds a row of data to the sums.
  void Add(const RowNumbers& numbers);

  // Starts the sums of the next subtotal at 0.
  void EndGroup();

  // Returns whether `row`, with its `numbers`, sums up the rows that have been added.
  Match Compare(const Row& row, const RowNumbers& numbers) const;

 private:
  struct Caption;

  struct Column {
    // Whether `number` could be the sum or the mean, however it was rounded. This is a quick test.
    bool IsNearStatistic(double number) const;

    // Compares one number of a row, which is spelled as `field`, with this column.
    Match Compare(std::string_view field, double number, const Caption& caption) const;

    int64_t numbers = 0;
    double sum = 0;
    double group_sum = 0;        // The sum since EndGroup.
    double largest = 0;          // The largest absolute value.
    std::vector<double> values;  // The first few different values.
  };

  std::vector<Column> columns_;
};

// Returns whether the first field of `row` that is not blank names a statistic, as "Total" does.
bool HasStatisticCaption(const Row& row);

// Returns whether `row` belongs to a table's footer if it follows a totals row: it is a note, or a
// further statistic such as a median.
bool ContinuesFooter(const Row& row);

}  // namespace drover
