#include "dataloader/text/sentences.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr std::u32string_view kSpacelessStops = U"。！？｡।॥";
constexpr std::u32string_view kTrailers = U".!?。！？\"')]”’»」』）";

constexpr auto kAbbreviations = std::to_array<std::string_view>(
    {"Apr", "Aug", "Capt", "Co",  "Col", "Dec", "Dr",  "Feb", "Fig",    "Gen", "Gov", "Jan", "Jr",
     "Lt",  "Mr",  "Mrs",  "Ms",  "Mt",  "No",  "Nov", "Oct", "Prof",   "Rep", "Rev", "Sen", "Sept",
     "Sgt", "Sr",  "St",   "Vol", "al",  "ca",  "cf",  "fig", "approx", "pp",  "vol", "vs"});

// Whether a full stop after `before` belongs to its last word.
bool EndsInAbbreviation(std::string_view before) {
  size_t letters = 0;
  while (letters < before.size() && absl::ascii_isalpha(before[before.size() - 1 - letters])) {
    ++letters;
  }
  const std::string_view word = before.substr(before.size() - letters);
  const char previous = letters < before.size() ? before[before.size() - 1 - letters] : ' ';
  if (std::string_view(" .(\"").find(previous) == std::string_view::npos) return false;
  return word.size() == 1 || std::ranges::find(kAbbreviations, word) != kAbbreviations.end();
}

char32_t First(std::string_view text) { return text.empty() ? 0 : PopCharacter(text); }

// The length in bytes of the first sentence.
size_t SentenceLength(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty()) {
    const std::string_view before = text.substr(0, text.size() - rest.size());
    const char32_t character = PopCharacter(rest);
    const bool spaceless =
        character > 0x7F && kSpacelessStops.find(character) != std::u32string_view::npos;
    if (!spaceless && character != '.' && character != '!' && character != '?') continue;

    while (kTrailers.find(First(rest)) != std::u32string_view::npos) PopCharacter(rest);
    if (spaceless) break;
    if (rest.empty() || !absl::ascii_isspace(rest.front())) continue;
    if (IsLowercase(First(absl::StripLeadingAsciiWhitespace(rest)))) continue;
    if (character != '.' || !EndsInAbbreviation(before)) break;
  }
  return text.size() - rest.size();
}

}  // namespace

std::vector<std::string_view> SplitSentences(std::string_view paragraph) {
  std::vector<std::string_view> sentences;
  for (paragraph = absl::StripAsciiWhitespace(paragraph); !paragraph.empty();) {
    sentences.push_back(paragraph.substr(0, SentenceLength(paragraph)));
    paragraph = absl::StripLeadingAsciiWhitespace(paragraph.substr(sentences.back().size()));
  }
  return sentences;
}

}  // namespace drover
