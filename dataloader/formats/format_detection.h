// Detects the format of a text file from its first lines. docs/corpora.md gives the rules.
#pragma once

#include <string_view>

#include "dataloader/formats/read_options.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// Returns the format of the file that starts with `head`, or kAuto if the file is blank.
// `extension` is that of the file without any for compression: ".csv" for a.csv.gz. It decides only
// where the text is ambiguous.
Format DetectFormat(const LineReader::Head& head, const ReadOptions& options,
                    std::string_view extension);

}  // namespace drover
