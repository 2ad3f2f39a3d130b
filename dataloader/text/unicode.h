// The Unicode operations that readers, tokenizers and the sentence splitter share. Text in a
// std::string_view is UTF-8, and a character is a code point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace drover {

inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// The offset of the first byte that is not part of valid UTF-8, or npos.
size_t FindInvalidUtf8(std::string_view text);

// Removes the first character from non-empty `text` and returns it. A bad byte gives U+FFFD.
char32_t PopCharacter(std::string_view& text);

// The same for a grapheme cluster: a character with its marks, say.
std::string_view PopGrapheme(std::string_view& text);

bool IsPrintableAscii(std::string_view text);

// 0 if there is none.
char32_t FirstCharacter(std::string_view text);
char32_t LastCharacter(std::string_view text);

std::string_view WithoutLastCharacter(std::string_view text);

// The result is `text` itself if that has none, and otherwise lies in `storage`.
std::string_view WithoutByteOrderMarks(std::string_view text, std::string& storage);

// Without whitespace of any script at either end.
std::string_view Trim(std::string_view text);

int64_t CountCharacters(std::string_view text);

// The start of a user's text, in quotation marks and safe to print.
std::string Excerpt(std::string_view text);

std::u32string ToUtf32(std::string_view text);
void AppendUtf8(char32_t character, std::string& text);

// NFD, or NFKD if `compatibility`.
std::u32string Decompose(std::u32string_view text, bool compatibility);

// Character by character, without regard to context, as Transformers does it.
std::u32string Lowercase(std::u32string_view text);

bool IsWhitespace(char32_t character);      // The White_Space property.
bool IsControl(char32_t character);         // Cc, Cf and Co.
bool IsLetter(char32_t character);          // L*.
bool IsLowercase(char32_t character);       // Ll.
bool IsUppercase(char32_t character);       // Lu.
bool IsMark(char32_t character);            // M*.
bool IsNonspacingMark(char32_t character);  // Mn.
bool IsPunctuation(char32_t character);     // P*, and ASCII symbols.

}  // namespace drover
