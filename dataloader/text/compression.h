// gzip, zstd, bzip2 and xz, each with any number of members one after another.
#pragma once

#include <memory>
#include <string_view>

#include "dataloader/text/byte_source.h"

namespace drover {

// For the stream that starts with `head`, of ten bytes if it has them. Null if not compressed.
std::unique_ptr<Filter> MakeDecompressor(std::string_view head);

// Whether a file's `extension`, with its dot, is that of one of these formats.
bool IsCompressedExtension(std::string_view extension);

}  // namespace drover
