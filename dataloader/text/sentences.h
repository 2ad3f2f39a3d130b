// A rule-based sentence splitter for many scripts.
#pragma once

#include <string_view>
#include <vector>

namespace drover {

// Splits a paragraph into sentences. The results point into `paragraph`, and together hold all of
// its text but the whitespace between sentences.
//
// A sentence ends at '.', '!' or '?', with any closing quotes and brackets, before a space and
// something other than a lower-case letter. After an initial or a common English abbreviation, it
// ends only before a word that usually starts one. Each item of a list is a sentence, with its
// marker. A sentence also ends at the full stop of another script, with or without a space. Thai
// and Lao have no full stop, so there a space ends a sentence of about 30 characters or more.
std::vector<std::string_view> SplitSentences(std::string_view paragraph);

// Returns whether `text` ends in sentence-final punctuation, which closing quotes and brackets may
// follow.
bool EndsSentence(std::string_view text);

}  // namespace drover
