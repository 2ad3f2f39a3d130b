// CSV and TSV, in which one column holds a document in each row.
#pragma once

#include "dataloader/text/documents.h"

namespace drover {

struct Dialect {
  char separator = ',';
  bool quotes = true;       // A field may be in quotation marks, within which they are doubled.
  bool is_evident = false;  // The text itself shows that it is a table.
};

// `usual` is the separator to take if the first row has none.
Dialect RecogniseDialect(const LineReader::Head& head, const ReadOptions& options, char usual);

absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents);

}  // namespace drover
