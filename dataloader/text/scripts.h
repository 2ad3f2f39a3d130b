// Tells which writing system (script) a character belongs to, by its Unicode block.
#pragma once

#include <string_view>

namespace drover {

// Returns the name of the script of `character`, such as "Hangul". Anything but a letter or a
// combining mark, such as a digit or punctuation, gives "symbols".
std::string_view ScriptOf(char32_t character);

// Returns whether `character` is a letter or punctuation of a script that puts no spaces between
// words, such as Chinese or Thai.
bool IsSpaceless(char32_t character);

}  // namespace drover
