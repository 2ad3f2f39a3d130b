// Decompresses gzip, zstd, bzip2 and xz. A file may be a concatenation of compressed streams
// ("members"), as `cat a.gz b.gz` and parallel compressors write.
#pragma once

#include <memory>
#include <string_view>

#include "dataloader/io/byte_source.h"

namespace drover {

// Returns the decompressor for a stream that starts with `head`, or null if the stream is not
// compressed. `head` must have at least ten bytes, or be the whole stream.
std::unique_ptr<Filter> MakeDecompressor(std::string_view head);

// Returns whether `extension`, such as ".gz", is that of one of these formats.
bool IsCompressedExtension(std::string_view extension);

}  // namespace drover
