#include "dataloader/text/sentences.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The marks that end a sentence in Chinese and Japanese, Indic scripts, Arabic, Armenian, Ethiopic,
// Khmer, Myanmar and Tibetan.
constexpr std::u32string_view kOtherStops = U"。！？｡।॥\u061F\u06D4։።፧។៕။།";
constexpr std::u32string_view kClosers = U"\"')]”’»」』）】》";
constexpr size_t kMinThaiSentenceBytes = 90;  // A Thai character takes three bytes.

constexpr auto kAbbreviations = std::to_array<std::string_view>(
    {"Adm", "Apr",    "Aug",    "Ave", "Brig", "Bros", "Capt", "Co",  "Col",  "Corp", "Dec", "Dept",
     "Dr",  "Eq",     "Feb",    "Fig", "Figs", "Ft",   "Gen",  "Gov", "Hon",  "Jan",  "Jr",  "Lt",
     "Maj", "Messrs", "Mme",    "Mr",  "Mrs",  "Ms",   "Mt",   "No",  "Nos",  "Nov",  "Oct", "Op",
     "Ph",  "Pres",   "Prof",   "Rep", "Rev",  "Sec",  "Sen",  "Sep", "Sept", "Sgt",  "Sr",  "St",
     "Vol", "al",     "approx", "ca",  "cf",   "ch",   "eq",   "fig", "pp",   "viz",  "vol", "vs"});

bool Has(std::u32string_view set, char32_t c) { return set.find(c) != std::u32string_view::npos; }
bool IsLatinStop(char32_t c) { return c == '.' || c == '!' || c == '?'; }
bool IsStop(char32_t c) { return c < 0x80 ? IsLatinStop(c) : Has(kOtherStops, c); }
bool IsThaiOrLao(char32_t c) { return c >= 0x0E00 && c < 0x0F00; }

// Returns whether `before`, the text before a full stop, ends in an initial or an abbreviation.
bool EndsInAbbreviation(std::string_view before) {
  const char32_t before_last = LastCharacter(WithoutLastCharacter(before));
  if (IsUppercase(LastCharacter(before)) &&
      Has(std::u32string_view(U" .\u00A0\0", 4), before_last)) {
    return true;
  }
  size_t letters = 0;
  while (letters < before.size() && absl::ascii_isalpha(before[before.size() - 1 - letters])) {
    ++letters;
  }
  const std::string_view word = before.substr(before.size() - letters);
  const char previous = letters < before.size() ? before[before.size() - 1 - letters] : ' ';
  if (std::string_view(" .(\"").find(previous) == std::string_view::npos) return false;
  return word.size() == 1 || std::ranges::find(kAbbreviations, word) != kAbbreviations.end();
}

// Returns the length in bytes of the first sentence of `text`.
size_t SentenceLength(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty()) {
    if (absl::ascii_isascii(rest.front()) && !IsLatinStop(rest.front())) {
      rest.remove_prefix(1);
      continue;
    }
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const char32_t character = PopCharacter(rest);
    // In Thai and Lao a space ends a sentence, except the spaces around ๆ, which repeats a word.
    if (IsThaiOrLao(character) && before.size() >= kMinThaiSentenceBytes && rest.starts_with(" ") &&
        IsThaiOrLao(FirstCharacter(rest.substr(1))) && !rest.starts_with(" ๆ") &&
        character != U'ๆ') {
      break;
    }
    if (!IsStop(character)) continue;

    while (IsStop(FirstCharacter(rest)) || Has(kClosers, FirstCharacter(rest))) PopCharacter(rest);
    if (!IsLatinStop(character)) break;
    if (!IsWhitespace(FirstCharacter(rest))) continue;
    // Tokenized text has a space before a full stop, and often no capitals, so there a sentence may
    // start in lower case.
    const bool stands_apart = before.ends_with(" ") && !before.ends_with(". ");
    if (!stands_apart && IsLowercase(FirstCharacter(Trim(rest)))) continue;
    if (rest.starts_with(" .")) continue;
    if (character != '.' || !EndsInAbbreviation(before)) break;
  }
  return text.size() - rest.size();
}

}  // namespace

std::vector<std::string_view> SplitSentences(std::string_view paragraph) {
  std::vector<std::string_view> sentences;
  for (paragraph = Trim(paragraph); !paragraph.empty();) {
    sentences.push_back(paragraph.substr(0, SentenceLength(paragraph)));
    paragraph = Trim(paragraph.substr(sentences.back().size()));
  }
  return sentences;
}

bool EndsSentence(std::string_view text) {
  std::u32string characters = ToUtf32(text.substr(text.size() - std::min<size_t>(text.size(), 16)));
  while (!characters.empty() && Has(kClosers, characters.back())) characters.pop_back();
  return !characters.empty() && IsStop(characters.back());
}

}  // namespace drover
