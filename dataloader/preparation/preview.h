// Collects the start of a corpus's first documents, which `drover prepare` shows when it ends.
#pragma once

#include "dataloader/formats/documents.h"
#include "dataloader/preparation/progress.pb.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

inline constexpr int kPreviewDocuments = 3;

// Adds the next paragraph of a corpus to `progress.previews`, unless those are complete. A preview
// is one line without control characters, so it cannot act on a terminal.
void AddToPreviews(const Paragraph& paragraph, const Tokenizer& tokenizer, PartProgress& progress);

}  // namespace drover
