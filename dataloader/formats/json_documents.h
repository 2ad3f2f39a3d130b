// Reads a corpus in JSON or JSONL, in which each record holds one document in its text field.
#pragma once

#include "dataloader/formats/documents.h"

namespace drover {

// Reads `lines` to the end in `format`, which is kJson or kJsonl. Without --text-field, the names
// of the first object's fields choose the text field, and FieldSurvey checks that choice.
absl::Status ReadJsonDocuments(Format format, LineReader& lines, Documents& documents);

}  // namespace drover
