// CSV and TSV, in which one column holds a document in each row.
#pragma once

#include "dataloader/text/documents.h"
#include "dataloader/text/rows.h"

namespace drover {

// `usual` is the separator to take if the first row has none.
Dialect RecogniseDialect(const LineReader::Head& head, const ReadOptions& options, char usual);

absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents);

}  // namespace drover
