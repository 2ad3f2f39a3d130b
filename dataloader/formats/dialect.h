// Recognises from a file's first lines whether it is a table, and how it is written.
#pragma once

#include <string_view>

#include "dataloader/formats/rows.h"

namespace drover {

// What `options` give overrides what the text shows. `usual` is the separator to take if the first
// row has none.
Dialect RecogniseDialect(const LineReader::Head& head, const ReadOptions& options, char usual);

// Whether a column has the name in `options.text_field` or, without one, a usual name for text.
bool HasTextColumn(const Row& header, const ReadOptions& options);

// Whether `field` has only ASCII letters, digits and underscores, and so reads as a column's name.
bool IsPlainName(std::string_view field);

}  // namespace drover
