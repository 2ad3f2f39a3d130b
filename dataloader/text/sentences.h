#pragma once

#include <string_view>
#include <vector>

namespace drover {

// Cuts a paragraph into sentences, which together hold all of its text but the spaces between them.
//
// A sentence ends at '.', '!' or '?', with any closing quotes and brackets, before a space and
// something other than a lower-case letter; but not after an initial or a common English
// abbreviation. It also ends at the stop of another script, with or without a space. Thai and Lao
// have no stop, and there a space ends one that is long enough.
std::vector<std::string_view> SplitSentences(std::string_view paragraph);

// Whether `text` ends in a stop, with any closing quotes and brackets.
bool EndsSentence(std::string_view text);

}  // namespace drover
