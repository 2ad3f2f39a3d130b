// The layouts that are lines of prose, from a sentence a line to WikiExtractor.
#pragma once

#include "dataloader/formats/documents.h"

namespace drover {

absl::Status ReadProse(Format layout, LineReader& lines, Documents& documents);

// Both take a line without the spaces around it.
bool OpensWikiDocument(std::string_view line);
bool IsWikiTextTitle(std::string_view line);

}  // namespace drover
