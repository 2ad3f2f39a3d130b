// Recognises how a file of text is laid out. docs/corpora.md gives the rules.
#pragma once

#include <string_view>

#include "dataloader/formats/read_options.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// `extension` is the file's, apart from any for compression. It settles only what the text leaves
// open. Returns kAuto for a blank file.
Format DetectFormat(const LineReader::Head& head, const ReadOptions& options,
                    std::string_view extension);

}  // namespace drover
