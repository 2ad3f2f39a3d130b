#pragma once

#include <string_view>
#include <vector>

namespace drover {

// Cuts a paragraph into sentences, which together hold all of its text but the spaces between them.
//
// A sentence ends at '.', '!' or '?', with any closing quotes and brackets, before a space and
// something other than a lower-case letter; but not after an initial or a common English
// abbreviation. It also ends at a CJK stop or a danda, with or without a space.
std::vector<std::string_view> SplitSentences(std::string_view paragraph);

}  // namespace drover
