#include "dataloader/tokenizer/normalizer.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "dataloader/text/unicode.h"

namespace drover {

using enum NormalizerStep;

namespace {

// Returns the two characters that `step` replaces with '"', or "" for any other kind of step.
std::string_view QuotesReplacedBy(NormalizerStep step) {
  if (step == kReplaceBackticks) return "``";
  return step == kReplaceApostrophes ? "''" : "";
}

}  // namespace

NormalizerSteps AlbertSteps(TextSettings settings, bool has_character_map) {
  NormalizerSteps steps = {kReplaceBackticks, kReplaceApostrophes};
  if (has_character_map) steps.push_back(kCharacterMap);
  return WithSettings(std::move(steps), settings);
}

TextSettings SettingsOf(const NormalizerSteps& steps) {
  return {.lowercase = std::ranges::count(steps, kLowercase) > 0,
          .strip_accents = std::ranges::count(steps, kStripAccents) > 0};
}

NormalizerSteps WithSettings(NormalizerSteps steps, TextSettings settings) {
  const TextSettings current = SettingsOf(steps);
  // Inserts `step` at the position that it has in ALBERT's normalizer.
  const auto add = [&](NormalizerStep step) {
    steps.insert(std::ranges::find_if(steps, [&](NormalizerStep other) { return other > step; }),
                 step);
  };
  if (settings.lowercase != current.lowercase) {
    std::erase(steps, kLowercase);
    if (settings.lowercase) add(kLowercase);
  }
  if (settings.strip_accents != current.strip_accents) {
    std::erase(steps, kNfkd);
    std::erase(steps, kStripAccents);
    if (settings.strip_accents) {
      add(kNfkd);
      add(kStripAccents);
    }
  }
  return steps;
}

std::string ApplyStep(NormalizerStep step, std::string text) {
  if (step == kCharacterMap) return text;
  if (const std::string_view quotes = QuotesReplacedBy(step); !quotes.empty()) {
    absl::StrReplaceAll({{quotes, "\""}}, &text);
    return text;
  }
  if (IsPrintableAscii(text)) {
    if (step == kLowercase) absl::AsciiStrToLower(&text);
    return text;
  }
  std::u32string characters = ToUtf32(text);
  if (step == kNfkd) characters = Decompose(characters, /*compatibility=*/true);
  if (step == kStripAccents) std::erase_if(characters, IsMark);
  if (step == kLowercase) characters = Lowercase(characters);
  text.clear();
  for (const char32_t c : characters) AppendUtf8(c, text);
  return text;
}

std::vector<std::string_view> SplitUnitsOfStep(NormalizerStep step, std::string_view text) {
  const std::string_view quotes = QuotesReplacedBy(step);
  std::vector<std::string_view> units;
  while (!text.empty()) {
    const std::string_view before = text;
    if (quotes.empty() || !absl::ConsumePrefix(&text, quotes)) PopCharacter(text);
    units.push_back(before.substr(0, before.size() - text.size()));
  }
  return units;
}

}  // namespace drover
