// Reads a file of plain text as records, so that a model can be applied to it.
#pragma once

#include "dataloader/formats/records.h"
#include "dataloader/formats/text_file.h"

namespace drover {

// Passes a record with the field `text` to handler.take for each line that is not blank. If the
// file's format marks documents, as WikiText does, or --format is wrapped, it passes each document.
absl::Status ReadTextRecords(TextFile& file, Rejections& rejections, const RecordHandler& handler);

}  // namespace drover
