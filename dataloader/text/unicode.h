// The Unicode operations that readers, tokenizers and the sentence splitter share. Text in a
// std::string_view is UTF-8, and a character is a code point.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace drover {

inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// Returns the offset of the first byte that is not part of valid UTF-8, or npos if there is none.
size_t FindInvalidUtf8(std::string_view text);

// Returns `text` with U+FFFD in place of each broken character and each stray byte.
std::string WithValidUtf8(std::string_view text);

// Returns whether `byte` is one that follows the first byte of a character.
inline bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

// Removes the first character from non-empty `text` and returns it. An invalid byte gives U+FFFD.
char32_t PopCharacter(std::string_view& text);

// Removes the first grapheme cluster, such as a letter with its accents, from non-empty `text` and
// returns it.
std::string_view PopGrapheme(std::string_view& text);

bool IsPrintableAscii(std::string_view text);

// These return 0 if `text` is empty.
char32_t FirstCharacter(std::string_view text);
char32_t LastCharacter(std::string_view text);

std::string_view WithoutLastCharacter(std::string_view text);

// Returns `text` without any U+FEFF. The result is `text` itself if there is none to remove, and
// otherwise points into `storage`, which is overwritten.
std::string_view WithoutByteOrderMarks(std::string_view text, std::string& storage);

// Returns `text` without Unicode whitespace at either end.
std::string_view Trim(std::string_view text);

int64_t CountCharacters(std::string_view text);

// Returns the first 30 characters of a user's text in quotation marks, for messages. Control
// characters become U+FFFD.
std::string Excerpt(std::string_view text);

// Returns a user's text with U+FFFD for each control character, which a terminal might obey.
std::string Printable(std::string_view text);

std::u32string ToUtf32(std::string_view text);
void AppendUtf8(char32_t character, std::string& text);

// Returns `text` in Unicode normalization form NFD, or NFKD if `compatibility` is true.
std::u32string Decompose(std::u32string_view text, bool compatibility);

// Lowercases each character without regard to its context, as Hugging Face tokenizers do.
std::u32string Lowercase(std::u32string_view text);

// These test a character's Unicode general category, or for IsWhitespace its White_Space property.
bool IsWhitespace(char32_t character);
bool IsControl(char32_t character);  // Control, format, surrogate or private use (Cc to Co).
bool IsLetter(char32_t character);   // Any letter (L*).
bool IsNumber(char32_t character);   // Any digit or other number (N*).
bool IsLowercase(char32_t character);
bool IsUppercase(char32_t character);
bool IsMark(char32_t character);            // Any combining mark (M*).
bool IsNonspacingMark(char32_t character);  // A mark without width, such as an accent (Mn).
bool IsPunctuation(char32_t character);     // Any punctuation (P*), or an ASCII symbol.
bool IsAssigned(char32_t character);        // Anything but Cn.

// Returns whether \w matches `character` in a Unicode regular expression.
bool IsWordCharacter(char32_t character);

}  // namespace drover
