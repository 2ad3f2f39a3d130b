// Finds GPT-2's marker between documents, and tells it from a mention of the marker in a sentence.
#pragma once

#include <string_view>

namespace drover {

inline constexpr std::string_view kEndOfTextMarker = "<|endoftext|>";

// Returns the offset in `line` of the first marker that stands between two texts, or npos. A marker
// after a word and a space, or before a space and a lower-case letter, is part of a sentence.
size_t FindDocumentSeparator(std::string_view line);

}  // namespace drover
