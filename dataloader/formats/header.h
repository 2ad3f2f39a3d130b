// Finds a table's header among the title, notes and other header rows that spreadsheets put around
// it. docs/fine-tuning.md gives the rules.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "dataloader/formats/rows.h"

namespace drover {

// Returns whether a field is the name of a column that the reader of the table looks for.
using ColumnNameTest = std::function<bool(std::string_view field)>;

// Returns whether `field` could be a column's name: a few words that are not a number or a
// sentence.
bool CouldBeColumnName(std::string_view field);

// Returns the index in `lines` of the table's header or, if it has none, of its first row. The
// table's separator is one of `separators`.
size_t FindTableStart(std::span<const std::string> lines, std::string_view separators, bool quotes,
                      const ColumnNameTest& is_column_name);

// Returns the number of rows below the header, which starts `lines`, that only describe the
// columns, as a row of units or types does.
size_t CountExtraHeaderRows(std::span<const std::string> lines, Dialect dialect,
                            const ColumnNameTest& is_column_name);

}  // namespace drover
