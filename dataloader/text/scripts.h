// Writing systems, told apart by Unicode block.
#pragma once

#include <string_view>

namespace drover {

// Such as "Hangul". Digits and punctuation count as "symbols".
std::string_view ScriptOf(char32_t character);

// Whether it is of a script, or the punctuation of one, that puts no spaces between words.
bool IsSpaceless(char32_t character);

}  // namespace drover
