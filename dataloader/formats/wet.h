// Reads Common Crawl's WET files, which are WARC files whose records hold the text of web pages.
#pragma once

#include <string_view>

#include "dataloader/formats/documents.h"

namespace drover {

// Returns whether `line` is the first of a WARC record, such as "WARC/1.0".
bool OpensWarcRecord(std::string_view line);

// Reads `lines` to the end, and adds each `conversion` record to `documents` as one document.
absl::Status ReadWet(LineReader& lines, Documents& documents);

}  // namespace drover
