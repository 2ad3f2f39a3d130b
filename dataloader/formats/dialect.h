// Detects from a file's first lines whether it is a table (CSV or TSV), where it starts, and its
// separator and quoting.
#pragma once

#include <string_view>

#include "dataloader/formats/header.h"
#include "dataloader/formats/rows.h"

namespace drover {

// Detects the dialect of the table that starts with `head`. --separator and --no-quotes in
// `options` override what the text shows. `usual` is the separator to prefer where the text does
// not decide. `is_column_name` helps to find a header below a title. Without it, the header is
// found by the name of a corpus's text column.
Dialect DetectDialect(const LineReader::Head& head, const ReadOptions& options, char usual,
                      ColumnNameTest is_column_name = nullptr);

// Returns whether a column of `header` has the name `options.text_field` or, if that is empty, a
// usual name for text, such as "body".
bool HasTextColumn(const Row& header, const ReadOptions& options);

// Returns whether `field` has only ASCII letters, digits and underscores, and so looks like a
// column's name.
bool IsPlainName(std::string_view field);

}  // namespace drover
