#include "dataloader/text/unicode.h"

#include <simdutf.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"

namespace drover {
namespace {

utf8proc_int32_t Code(char32_t character) { return static_cast<utf8proc_int32_t>(character); }

bool InCategories(char32_t character, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(Code(character));
  return first <= category && category <= last;
}

int CombiningClass(char32_t character) {
  return utf8proc_get_property(Code(character))->combining_class;
}

}  // namespace

size_t FindInvalidUtf8(std::string_view text) {
  const simdutf::result result = simdutf::validate_utf8_with_errors(text.data(), text.size());
  return result.error == simdutf::SUCCESS ? std::string_view::npos : result.count;
}

std::string WithValidUtf8(std::string_view text) {
  std::string valid;
  valid.reserve(text.size());
  while (!text.empty()) {
    const size_t before = text.size();
    const auto first = static_cast<unsigned char>(text[0]);
    AppendUtf8(PopCharacter(text), valid);
    if (before - text.size() > 1 || first < 0xE0) continue;
    // The bytes of a character that is cut short give one U+FFFD together.
    for (int more = first < 0xF0 ? 1 : 2; more > 0; --more) {
      if (!text.empty() && IsContinuationByte(text[0])) text.remove_prefix(1);
    }
  }
  return valid;
}

char32_t PopCharacter(std::string_view& text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  utf8proc_int32_t character = bytes[0];
  const auto length = character < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text), &character);
  text.remove_prefix(length < 0 ? 1 : length);
  return length < 0 ? U'\uFFFD' : character;
}

std::string_view PopGrapheme(std::string_view& text) {
  const std::string_view all = text;
  utf8proc_int32_t state = 0;
  for (char32_t last = PopCharacter(text); !text.empty(); last = PopCharacter(text)) {
    if (utf8proc_grapheme_break_stateful(Code(last), Code(FirstCharacter(text)), &state)) break;
  }
  return all.substr(0, all.size() - text.size());
}

bool IsPrintableAscii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

char32_t FirstCharacter(std::string_view text) { return text.empty() ? 0 : PopCharacter(text); }

std::string_view WithoutLastCharacter(std::string_view text) {
  const auto last = std::find_if_not(text.rbegin(), text.rend(), IsContinuationByte);
  return text.substr(0, last == text.rend() ? 0 : text.rend() - last - 1);
}

char32_t LastCharacter(std::string_view text) {
  return FirstCharacter(text.substr(WithoutLastCharacter(text).size()));
}

std::string_view WithoutByteOrderMarks(std::string_view text, std::string& storage) {
  if (text.find(kByteOrderMark) == std::string_view::npos) return text;
  storage = absl::StrReplaceAll(text, {{kByteOrderMark, ""}});
  return storage;
}

std::string_view Trim(std::string_view text) {
  while (IsWhitespace(FirstCharacter(text))) PopCharacter(text);
  while (IsWhitespace(LastCharacter(text))) text = WithoutLastCharacter(text);
  return text;
}

int64_t CountCharacters(std::string_view text) {
  return static_cast<int64_t>(simdutf::count_utf8(text.data(), text.size()));
}

std::string Excerpt(std::string_view text) {
  std::string shown = "\"";
  for (int i = 0; i < 30 && !text.empty(); ++i) {
    const char32_t character = PopCharacter(text);
    AppendUtf8(IsControl(character) ? U'\uFFFD' : character, shown);
  }
  return shown + (text.empty() ? "\"" : "...\"");
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const char32_t character = PopCharacter(text);
    const bool is_control = character < 0x20 || (character >= 0x7F && character < 0xA0);
    AppendUtf8(is_control ? U'\uFFFD' : character, printable);
  }
  return printable;
}

std::u32string ToUtf32(std::string_view text) {
  std::u32string result;
  result.reserve(text.size());
  while (!text.empty()) result += PopCharacter(text);
  return result;
}

void AppendUtf8(char32_t character, std::string& text) {
  if (character < 0x80) {
    text += static_cast<char>(character);
    return;
  }
  std::array<utf8proc_uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(Code(character), bytes.data()));
}

std::u32string Decompose(std::u32string_view text, bool compatibility) {
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (compatibility ? UTF8PROC_COMPAT : 0));
  std::u32string result;
  result.reserve(text.size());
  std::array<utf8proc_int32_t, 32> parts{};  // No character decomposes into more than 18.
  bool has_marks = false;
  for (const char32_t character : text) {
    if (character < 0x80) {
      result += character;
      continue;
    }
    const auto count =
        utf8proc_decompose_char(Code(character), parts.data(), parts.size(), options, nullptr);
    for (int i = 0; i < count; ++i) {
      result += static_cast<char32_t>(parts[i]);
      has_marks |= CombiningClass(result.back()) != 0;
    }
  }
  // Unicode's canonical order sorts each run of combining marks by class. utf8proc_decompose would
  // do that too, but in quadratic time: it takes a second for 80 kB of marks.
  for (auto run = result.begin(); has_marks && run != result.end();) {
    run = std::find_if(run, result.end(), CombiningClass);
    const auto run_end = std::find_if_not(run, result.end(), CombiningClass);
    std::ranges::stable_sort(run, run_end, {}, CombiningClass);
    run = run_end;
  }
  return result;
}

std::u32string Lowercase(std::u32string_view text) {
  std::u32string result;
  result.reserve(text.size());
  for (const char32_t character : text) {
    result += static_cast<char32_t>(character < 0x80 ? absl::ascii_tolower(character)
                                                     : utf8proc_tolower(Code(character)));
    // This is the only capital letter whose lower case is two characters.
    if (character == U'İ') result += U'\u0307';
  }
  return result;
}

bool IsWhitespace(char32_t character) {
  if (character < 0x80) return absl::ascii_isspace(character);
  return character == 0x85 || InCategories(character, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool IsControl(char32_t character) {
  if (character < 0x80) return absl::ascii_iscntrl(character);
  return InCategories(character, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool IsLetter(char32_t character) {
  return InCategories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
}

bool IsNumber(char32_t character) {
  return InCategories(character, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool IsLowercase(char32_t character) {
  return utf8proc_category(Code(character)) == UTF8PROC_CATEGORY_LL;
}

bool IsUppercase(char32_t character) {
  return utf8proc_category(Code(character)) == UTF8PROC_CATEGORY_LU;
}

bool IsMark(char32_t character) {
  return character >= 0x300 && InCategories(character, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool IsNonspacingMark(char32_t character) {
  return character >= 0x300 && utf8proc_category(Code(character)) == UTF8PROC_CATEGORY_MN;
}

bool IsPunctuation(char32_t character) {
  if (character < 0x80) return absl::ascii_ispunct(character);
  return InCategories(character, UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool IsAssigned(char32_t character) {
  return utf8proc_category(Code(character)) != UTF8PROC_CATEGORY_CN;
}

bool IsWordCharacter(char32_t character) {
  const auto within = [&](char32_t first, char32_t last) {
    return first <= character && character <= last;
  };
  // The ranges are the two joiners, and the Latin letters in circles and squares.
  return InCategories(character, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         utf8proc_category(Code(character)) == UTF8PROC_CATEGORY_PC || within(0x200C, 0x200D) ||
         within(0x24B6, 0x24E9) || within(0x1F130, 0x1F149) || within(0x1F150, 0x1F169) ||
         within(0x1F170, 0x1F189);
}

}  // namespace drover
