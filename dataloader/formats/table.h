// CSV and TSV, in which one column holds a document in each row.
#pragma once

#include "dataloader/formats/documents.h"
#include "dataloader/formats/rows.h"

namespace drover {

// The first row decides which column that is, and an error asks for --text-field if it cannot.
absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents);

}  // namespace drover
