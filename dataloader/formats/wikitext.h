// Recognises WikiText, as lines of text or as the rows in which Hugging Face publishes it.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace drover {

// Returns whether `line`, which has no surrounding whitespace, is like `= Title =`.
bool IsWikiTextTitle(std::string_view line);

// Returns whether a file of WikiText could start with `row`, which is not blank.
bool CouldStartWikiText(std::string_view row);

// Returns whether the first `rows` of a file are lines of WikiText. They may start within an
// article, as the second shard of a split does.
bool AreWikiTextRows(std::span<const std::string> rows);

}  // namespace drover
