// Converts a file's text to UTF-8 with iconv.
#pragma once

#include <memory>
#include <string>

#include "dataloader/io/byte_source.h"

namespace drover {

// Returns BadInput if `encoding`, the value of --encoding, is not a name that iconv knows. An empty
// name is allowed.
absl::Status CheckEncoding(const std::string& encoding);

// Returns the text of `source` as UTF-8. The source is in `encoding`, as iconv names it. If that is
// empty, the source is in the encoding of its byte-order mark, or in UTF-8 if it has no mark.
//
// Input that is invalid in its encoding comes out as invalid UTF-8, so that LineReader can name its
// line and --skip-bad can leave that line out.
absl::StatusOr<std::unique_ptr<BufferedSource>> AsUtf8(std::unique_ptr<BufferedSource> source,
                                                       std::string encoding);

}  // namespace drover
