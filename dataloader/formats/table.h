// Reads a corpus in CSV or TSV, in which each row holds one document in its text column.
#pragma once

#include "dataloader/formats/documents.h"
#include "dataloader/formats/rows.h"

namespace drover {

// Adds each row to `documents`. The text column is chosen from the first row and --text-field; if
// the choice is unclear, the error asks for that flag.
absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents);

}  // namespace drover
