#pragma once

#include <memory>
#include <string>

#include "dataloader/io/byte_source.h"

namespace drover {

// Refuses a name, unless empty, that AsUtf8 does not know.
absl::Status CheckEncoding(const std::string& encoding);

// The text of `source` as UTF-8. Its encoding is that of its byte-order mark, or else `encoding` as
// iconv names it, or else UTF-8. But text that begins as UTF-8, and not all ASCII, is never taken
// for anything else. What cannot be converted becomes a byte that is not UTF-8.
absl::StatusOr<std::unique_ptr<BufferedSource>> AsUtf8(std::unique_ptr<BufferedSource> source,
                                                       std::string encoding);

}  // namespace drover
