#include "dataloader/text/list_tracker.h"

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "dataloader/text/english_words.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr std::u32string_view kBullets = U"•‣⁃◦▪●";
constexpr size_t kMaxLabelBytes = 4;
constexpr size_t kMaxFirstItemBytes = 400;
constexpr auto kRomanNumerals = std::to_array<std::string_view>(
    {"i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x", "xi", "xii", "xiii"});

// The three parts of a list marker. In "• (2)" they are "• (", "2" and ")".
struct ListMarker {
  std::string_view prefix;
  std::string_view label;  // Empty for a bullet alone.
  std::string_view suffix;

  size_t size() const { return prefix.size() + label.size() + suffix.size(); }
  bool is_first() const {
    return label == "1" || absl::EqualsIgnoreCase(label, "a") || absl::EqualsIgnoreCase(label, "i");
  }
};

// Returns the label that follows `label`, or "" if it is not a number of up to three digits, a
// letter or a Roman numeral. `is_letter` settles whether "i", "v" and "x" are letters.
std::string NextLabel(std::string_view label, bool is_letter) {
  if (int number = 0; label.size() <= 3 && absl::SimpleAtoi(label, &number)) {
    return absl::StrCat(number + 1);
  }
  const auto numeral = std::ranges::find(kRomanNumerals, absl::AsciiStrToLower(label));
  if (!is_letter && numeral < kRomanNumerals.end() - 1) {
    return absl::ascii_isupper(label[0]) ? absl::AsciiStrToUpper(numeral[1])
                                         : std::string(numeral[1]);
  }
  return label.size() == 1 ? std::string(1, static_cast<char>(label[0] + 1)) : "";
}

// Returns the marker at the start of `text`, if there is one.
std::optional<ListMarker> ParseMarker(std::string_view text) {
  std::string_view rest = text;
  const bool has_bullet = kBullets.find(FirstCharacter(rest)) != std::u32string_view::npos;
  if (has_bullet || rest.starts_with('-') || rest.starts_with('*')) PopCharacter(rest);
  const std::string_view bullet = text.substr(0, text.size() - rest.size());
  absl::ConsumePrefix(&rest, " ");
  const bool in_brackets = absl::ConsumePrefix(&rest, "(");

  const std::string_view head = rest.substr(0, kMaxLabelBytes);
  ListMarker marker{
      .prefix = text.substr(0, text.size() - rest.size()),
      .label = head.substr(0, std::ranges::find_if_not(head, absl::ascii_isalnum) - head.begin())};
  rest.remove_prefix(marker.label.size());
  const size_t stop = !in_brackets && rest.starts_with('.') ? 1 : 0;
  marker.suffix = rest.substr(0, stop + (rest.substr(stop).starts_with(')') ? 1 : 0));
  if (!marker.suffix.empty() && IsWhitespace(FirstCharacter(rest.substr(marker.suffix.size()))) &&
      !NextLabel(marker.label, false).empty()) {
    return marker;
  }
  if (has_bullet && IsWhitespace(FirstCharacter(text.substr(bullet.size())))) {
    return ListMarker{.prefix = bullet};
  }
  return std::nullopt;
}

std::string NextMarker(const ListMarker& marker, bool is_letter) {
  return absl::StrCat(marker.prefix, NextLabel(marker.label, is_letter), marker.suffix);
}

// Returns whether `text` ends in words that need a number after them, such as "up to" or "on page".
bool ExpectsNumber(std::string_view text) {
  const std::string_view word = TrailingWord(text);
  if (IsNumberedNoun(word)) {
    const std::string_view previous = SecondLastWord(text);
    return IsPreposition(previous) || absl::EqualsIgnoreCase(previous, "see");
  }
  // "In" and "on" can end an item, as in "Log in".
  return (IsPreposition(word) && word != "in" && word != "on") || word == "is" || word == "was" ||
         text.ends_with('=');
}

}  // namespace

size_t ListTracker::StartSentence(std::string_view text) {
  const std::optional<ListMarker> marker = ParseMarker(text);
  if (!marker) return 0;
  const bool continues = BeginsWithNextMarker(text);
  const bool is_letter = marker->label.size() == 1 && absl::ascii_isalpha(marker->label[0]);
  // A letter with a full stop is an initial, unless it starts or continues a list.
  if (is_letter && marker->suffix == "." && !continues && !marker->is_first()) return 0;
  // An "i" that continues a list follows "h", whereas a "v" or an "x" more likely follows a
  // numeral.
  next_marker_ = NextMarker(*marker, continues && absl::EqualsIgnoreCase(marker->label, "i"));
  const std::string_view item = Trim(text.substr(marker->size()));
  item_is_lowercase_ = IsLowercase(FirstCharacter(item));
  return text.size() - item.size();
}

bool ListTracker::BeginsWithItem(std::string_view text) const {
  return BeginsWithNextMarker(text) || BeginsWithList(text);
}

bool ListTracker::EndsItem(std::string_view sentence, std::string_view rest) const {
  if (!BeginsWithNextMarker(rest)) return false;
  sentence = Trim(sentence);
  const std::string_view word = TrailingWord(sentence);
  if (sentence.ends_with('.') || sentence.ends_with(',') || word == "and" || word == "or") {
    return false;
  }
  const std::string_view item = Trim(rest.substr(next_marker_.size()));
  if (IsLowercase(FirstCharacter(item)) && !item_is_lowercase_) return false;
  // A number with a full stop may instead be the item's last word.
  return !next_marker_.ends_with('.') || !(ExpectsNumber(sentence) || BeginsWithNextMarker(item));
}

bool ListTracker::BeginsWithNextMarker(std::string_view text) const {
  return !next_marker_.empty() && text.starts_with(next_marker_) &&
         IsWhitespace(FirstCharacter(text.substr(next_marker_.size())));
}

bool BeginsWithList(std::string_view text) {
  const std::optional<ListMarker> marker = ParseMarker(text);
  if (!marker || !(marker->is_first() || marker->label.empty())) return false;
  const std::string_view item = Trim(text.substr(marker->size())).substr(0, kMaxFirstItemBytes);
  return IsUppercase(FirstCharacter(item)) &&
         absl::StrContains(item, absl::StrCat(" ", NextMarker(*marker, false), " "));
}

}  // namespace drover
