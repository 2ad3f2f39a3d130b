// Parses the corpus formats that are plain lines of prose: sentences, paragraphs, documents,
// wrapped, wikitext, wikiextractor and endoftext.
#pragma once

#include "dataloader/formats/documents.h"

namespace drover {

// Reads `lines` to the end in the given format, and adds their text to `documents`.
absl::Status ReadProse(Format format, LineReader& lines, Documents& documents);

// Recognises WikiExtractor's `<doc ...>`. `line` must have no surrounding whitespace.
bool OpensWikiDocument(std::string_view line);

}  // namespace drover
