// gzip, zstd, bzip2 and xz, each with any number of members one after another.
#pragma once

#include <memory>
#include <string_view>

#include "dataloader/io/byte_source.h"

namespace drover {

// The filter for a stream that starts with `head`, or null if it is not compressed. `head` must
// have at least ten bytes, or be the whole stream.
std::unique_ptr<Filter> MakeDecompressor(std::string_view head);

// Whether a file's `extension`, with its dot, is that of one of these formats.
bool IsCompressedExtension(std::string_view extension);

}  // namespace drover
