#include "dataloader/text/sentences.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "dataloader/text/english_words.h"
#include "dataloader/text/list_tracker.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The marks that end a sentence in Chinese and Japanese, Indic scripts, Arabic, Armenian, Ethiopic,
// Khmer, Myanmar and Tibetan.
constexpr std::u32string_view kOtherStops = U"。！？｡।॥\u061F\u06D4։።፧។៕။།";
constexpr std::u32string_view kOpeners = U"\"'([“‘«_";
constexpr std::u32string_view kClosers = U"\"')]”’»」』）】》";
constexpr size_t kMinThaiSentenceBytes = 90;  // A Thai character takes three bytes.
constexpr size_t kMaxOpeningPhraseBytes = 40;
constexpr size_t kMaxAsideBytes = 100;

// Marks the first UTF-8 byte of each character at which a sentence may end. All Thai and Lao
// letters have the same first byte.
constexpr auto kMayEndSentence = [] {
  std::array<bool, 256> table{};
  for (const std::u32string_view set : {kOtherStops, std::u32string_view(U".!?:…ก")}) {
    for (const char32_t c : set) {
      table[c < 0x80 ? c : c < 0x800 ? 0xC0 | (c >> 6) : 0xE0 | (c >> 12)] = true;
    }
  }
  return table;
}();

bool Has(std::u32string_view set, char32_t c) { return set.find(c) != std::u32string_view::npos; }
bool IsLatinStop(char32_t c) { return c == '.' || c == '!' || c == '?'; }
bool IsStop(char32_t c) { return c < 0x80 ? IsLatinStop(c) : Has(kOtherStops, c); }
bool IsThaiOrLao(char32_t c) { return c >= 0x0E00 && c < 0x0F00; }
bool IsAsciiDigit(char32_t c) { return c >= '0' && c <= '9'; }

// A place where a sentence may end: punctuation that whitespace follows.
struct Boundary {
  std::string_view before;  // The sentence so far, without `marks`.
  std::string_view marks;   // The stops, with any closing quotes and brackets.
  std::string_view after;   // The rest of the paragraph, without the whitespace.
};

// Returns the offset of the first character at which a sentence may end, or the size of `text`. A
// list item may also end at a space.
size_t FindPossibleEnd(std::string_view text, bool in_list_item) {
  for (size_t i = 0; i < text.size(); ++i) {
    if (!kMayEndSentence[static_cast<unsigned char>(text[i])] && !(in_list_item && text[i] == ' '))
      continue;
    // Japanese kana have the same first byte as "。", and are too common to decode one by one.
    if (text[i] != '\xE3' || text.substr(i).starts_with("。")) return i;
  }
  return text.size();
}

// Removes the stops and the closing quotes and brackets at the start of `text`. The dots of an
// ellipsis may have spaces between them.
void SkipMarks(std::string_view& text) {
  while (true) {
    const char32_t next = FirstCharacter(text);
    if (IsStop(next) || Has(kClosers, next)) {
      PopCharacter(text);
    } else if (!absl::ConsumePrefix(&text, " .")) {
      return;
    }
  }
}

// Returns the kind of abbreviation that `before`, the text before a full stop, ends in.
Abbreviation AbbreviationAtEnd(std::string_view before) {
  const std::string_view word = TrailingWord(before);
  if (word.size() > 1) {
    const char32_t previous = LastCharacter(before.substr(0, before.size() - word.size()));
    if (IsLetter(previous) || IsAsciiDigit(previous)) return Abbreviation::kNone;
    // "Dr." is a street after a capitalized word that is not the sentence's first.
    const bool is_street = word == "Dr" && IsUppercase(FirstCharacter(SecondLastWord(before))) &&
                           before.find(' ') != before.rfind(' ');
    return is_street ? Abbreviation::kSuffix : AbbreviationKind(word);
  }
  for (const std::string_view sign : {"N°", "n°", "Nº", "nº"}) {
    if (before.ends_with(sign)) return Abbreviation::kPrefix;
  }
  if (word.empty() && !IsUppercase(LastCharacter(before))) return Abbreviation::kNone;

  // The last character is a letter, which is an abbreviation if it stands alone.
  for (const std::string_view link : {"e.g", "E.g", "i.e", "I.e", " v"}) {
    if (before.ends_with(link)) return Abbreviation::kTitle;
  }
  if (absl::EndsWithIgnoreCase(before, "a.m") || absl::EndsWithIgnoreCase(before, "p.m")) {
    // Without a number before them, these letters may be initials.
    const std::string_view time = Trim(before.substr(0, before.size() - 3));
    if (IsAsciiDigit(LastCharacter(time))) return Abbreviation::kTime;
  }
  const std::string_view earlier = WithoutLastCharacter(before);
  if (earlier.ends_with('.')) return Abbreviation::kSuffix;
  const bool is_alone =
      earlier.empty() || earlier.ends_with(".-") || Has(U" \u00A0\"([“‘", LastCharacter(earlier));
  if (!is_alone) return Abbreviation::kNone;
  const bool is_label =
      IsUppercase(LastCharacter(before)) && IsNumberedNoun(SecondLastWord(before));
  return is_label ? Abbreviation::kFinal : Abbreviation::kPrefix;
}

// Returns whether `text` is too short to be more than a sentence's opening phrase, such as "P.S",
// "By 9 a.m" or "In the U.S".
bool IsOpeningPhrase(std::string_view text) {
  if (text.size() > kMaxOpeningPhraseBytes || text.find(',') != std::string_view::npos)
    return false;
  const auto spaces = std::ranges::count(text, ' ');
  return spaces == 0 || (spaces <= 3 && IsPreposition(LeadingWord(text)));
}

// Returns whether `text` begins with a remark in brackets after which its sentence goes on or ends,
// such as "(1980) was" or "(Lee 12).".
bool BeginsWithAside(std::string_view text) {
  if (!text.starts_with('(')) return false;
  const size_t close = text.substr(0, kMaxAsideBytes).find(')');
  if (close == std::string_view::npos) return false;
  const char32_t next = FirstCharacter(Trim(text.substr(close + 1)));
  return IsLowercase(next) || Has(U".,;:", next);
}

bool EndsAfterAbbreviation(Abbreviation kind, const Boundary& at, const ListTracker& list) {
  if (kind == Abbreviation::kTitle) return false;
  if (kind == Abbreviation::kAlsoAWord) return !IsAsciiDigit(FirstCharacter(at.after));
  if (kind != Abbreviation::kPrefix && list.BeginsWithItem(at.after)) return true;
  if (BeginsWithAside(at.after)) return false;
  std::string_view next = at.after;
  while (Has(kOpeners, FirstCharacter(next))) PopCharacter(next);
  if (kind == Abbreviation::kFinal) {
    return !IsAsciiDigit(FirstCharacter(next)) && !IsLowercase(FirstCharacter(next));
  }
  if (IsOpeningPhrase(at.before)) return false;
  if (BeginsWithSentenceStarter(next)) return true;
  const std::string_view word = LeadingWord(next);
  if (kind != Abbreviation::kTime || !IsUppercase(FirstCharacter(word))) return false;
  // A place can name a time zone too, as in "6 p.m. Oslo time".
  return !IsDayOrTimeZone(word) && !absl::StrContains(next.substr(word.size(), 12), " time");
}

// Returns whether the sentence ends after `at.marks`.
bool EndsAt(const Boundary& at, const ListTracker& list) {
  const char32_t next = FirstCharacter(at.after);
  // Marks in brackets, such as "[...]" or "(?)", are an editor's note.
  if ((at.before.ends_with('[') || at.before.ends_with('(')) && !IsLatinStop(at.marks.back())) {
    return false;
  }
  const bool stands_apart = at.before.ends_with(' ');
  if (stands_apart && Has(U",;", next)) return false;
  // Three dots after a space are a pause or an omission. A fourth would be a full stop.
  if (stands_apart && at.marks == ". . .") return false;
  const bool is_ellipsis =
      at.marks.starts_with("..") || at.marks.starts_with(". .") || at.marks.starts_with("…");
  // The pronoun "I" is a capital anywhere, so it does not show that a sentence starts.
  if (stands_apart && (at.marks == "..." || at.marks == "…") && LeadingWord(at.after) == "I")
    return false;
  if (at.marks.starts_with("…")) return IsUppercase(next);
  // Tokenized text has a space before a full stop, and often no capitals, so there a sentence may
  // start in lower case.
  const bool is_tokenized = stands_apart && !is_ellipsis;
  if (IsLowercase(next) && !is_tokenized && !list.BeginsWithItem(at.after)) return false;

  if (at.marks.starts_with('.') && !is_ellipsis) {
    const Abbreviation kind = AbbreviationAtEnd(at.before);
    // In "(in the U.S.). Next", the last mark is a full stop of its own.
    const bool has_own_stop = at.marks.size() > 1 && IsLatinStop(at.marks.back());
    if (kind != Abbreviation::kNone && !has_own_stop) return EndsAfterAbbreviation(kind, at, list);
  }
  return at.marks == "." || !BeginsWithAside(at.after) || list.BeginsWithItem(at.after);
}

// Returns the length in bytes of the first sentence of `text`, which may include whitespace after
// it.
size_t SentenceLength(std::string_view text, ListTracker& list) {
  const size_t marker = list.StartSentence(text);
  std::string_view rest = text.substr(marker);
  const auto passed = [&] { return text.substr(0, text.size() - rest.size()); };
  while (true) {
    rest.remove_prefix(FindPossibleEnd(rest, /*in_list_item=*/marker > 0));
    if (rest.empty()) break;
    const std::string_view before = passed();
    const char32_t character = PopCharacter(rest);
    if (character == ' ' && list.EndsItem(before, rest)) break;
    if (character == ':' && rest.starts_with(' ') && BeginsWithList(Trim(rest))) break;
    // In Thai and Lao a space ends a sentence, except the spaces around ๆ, which repeats a word.
    if (IsThaiOrLao(character) && before.size() >= kMinThaiSentenceBytes && rest.starts_with(" ") &&
        IsThaiOrLao(FirstCharacter(rest.substr(1))) && !rest.starts_with(" ๆ") &&
        character != U'ๆ') {
      break;
    }
    if (!IsLatinStop(character) && !(character == U'…' && rest.starts_with(' '))) {
      if (!IsStop(character)) continue;
      while (IsStop(FirstCharacter(rest)) || Has(kClosers, FirstCharacter(rest)))
        PopCharacter(rest);
      break;
    }
    SkipMarks(rest);
    if (!IsWhitespace(FirstCharacter(rest))) continue;
    const Boundary at{before, passed().substr(before.size()), Trim(rest)};
    // An ellipsis does not end the sentence that it starts.
    if (before.empty() && at.marks != ".") continue;
    if (!EndsAt(at, list)) continue;
    // In "done. . . . Next", the full stop comes first, and the ellipsis starts the next sentence.
    if (at.marks == ". . . ." && !before.ends_with(' ') && IsLetter(FirstCharacter(at.after))) {
      return before.size() + 1;
    }
    break;
  }
  return passed().size();
}

}  // namespace

std::vector<std::string_view> SplitSentences(std::string_view paragraph) {
  std::vector<std::string_view> sentences;
  ListTracker list;
  for (paragraph = Trim(paragraph); !paragraph.empty();) {
    const size_t length = SentenceLength(paragraph, list);
    sentences.push_back(Trim(paragraph.substr(0, length)));
    paragraph = Trim(paragraph.substr(length));
  }
  return sentences;
}

bool EndsSentence(std::string_view text) {
  std::u32string characters = ToUtf32(text.substr(text.size() - std::min<size_t>(text.size(), 16)));
  while (!characters.empty() && Has(kClosers, characters.back())) characters.pop_back();
  return !characters.empty() && IsStop(characters.back());
}

}  // namespace drover
