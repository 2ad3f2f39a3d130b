#include "dataloader/formats/field_survey.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/json.h"
#include "dataloader/formats/json_record.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/scripts.h"
#include "dataloader/text/sentences.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kMaxSurveyRecords = 100;
constexpr size_t kMaxSurveyBytes = 16 << 20;
constexpr size_t kMeasuredBytes = 2048;  // Only this much of a value is looked at.

constexpr int64_t kLongValueWords = 20;  // One value of this length shows that a field is text.
constexpr int64_t kMinProseWords = 5;    // This and the next are means over a field's values.
constexpr int64_t kMaxTitleWords = 10;
constexpr int64_t kProseToTitleRatio = 5;

// Counts two characters of a script without spaces as one word.
int64_t CountWords(std::string_view text) {
  int64_t halves = 0;
  bool is_in_word = false;
  while (!text.empty()) {
    const char32_t character = PopCharacter(text);
    const bool is_spaceless = IsSpaceless(character);
    const bool was_in_word = std::exchange(is_in_word, !is_spaceless && !IsWhitespace(character));
    halves += is_spaceless ? 1 : is_in_word && !was_in_word ? 2 : 0;
  }
  return (halves + 1) / 2;
}

// Returns whether `text`, which has `words` words, is like "17", "Report 2021-04" or "text/html".
bool LooksLikeIdentifier(std::string_view text, int64_t words) {
  if (words > 4 || EndsSentence(text)) return false;
  return std::ranges::any_of(text, absl::ascii_isdigit) ||
         (words == 1 && text.find_first_of("/_-.:") != std::string_view::npos);
}

// Returns the longest string in `value`, at any depth.
std::string_view LongestString(const Json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>();
  std::string_view longest;
  if (!value.is_structured()) return longest;
  for (const Json& inner : value) {
    const std::string_view text = LongestString(inner);
    if (text.size() > longest.size()) longest = text;
  }
  return longest;
}

}  // namespace

bool HasLongText(std::string& record, const std::string& field) {
  return CountWords(StartOfText(record, field, kMeasuredBytes)) >= kLongValueWords;
}

void FieldSurvey::AddText(const std::string& name, std::string_view text) {
  text = Trim(text);
  if (text.empty()) return;
  Field& field = fields_[name];
  if (++field.values == 1) field.example = Excerpt(text);
  const int64_t words = CountWords(text.substr(0, kMeasuredBytes));
  field.words += words;
  field.identifiers += LooksLikeIdentifier(text, words) ? 1 : 0;
  field.sentences += EndsSentence(text) ? 1 : 0;
  field.has_long_value |= words >= kLongValueWords;
}

void FieldSurvey::AddJson(std::string& record) {
  const absl::StatusOr<ParsedRecord> parsed = MakeJsonTreeParser()(record);
  if (!parsed.ok()) return;
  for (const auto& [name, value] : parsed->fields.items()) {
    if (value.is_object()) {
      for (const auto& [key, inner] : value.items()) {
        if (inner.is_string()) AddText(absl::StrCat(name, ".", key), LongestString(inner));
      }
    } else if (value.is_number() || value.is_discarded()) {
      AddText(name, value.is_number() ? Dump(value) : "0");  // Binary data counts as a number.
    } else {
      AddText(name, LongestString(value));
    }
  }
}

bool FieldSurvey::NeedsMore(const std::string& named, size_t bytes) {
  bytes_ += bytes;
  return ++records_ < kMaxSurveyRecords && bytes_ < kMaxSurveyBytes &&
         !fields_[named].has_long_value;
}

absl::StatusOr<std::string> FieldSurvey::Choose(const std::string& named) const {
  const auto found = fields_.find(named);
  if (found == fields_.end()) return named;
  const Field& field = found->second;
  if (field.has_long_value) return named;
  const auto others_with_words = [&](int64_t min_words) {
    std::vector<std::string> names;
    for (const auto& [name, other] : fields_) {
      if (name != named && other.words >= min_words * other.values) names.push_back(name);
    }
    return names;
  };
  if (field.values == 0) {
    const std::vector<std::string> prose = others_with_words(kMinProseWords);
    if (prose.empty()) return named;
    return BadInput(
        "the field %s is empty in the first records, and there is text in %s. Name the right one "
        "with --text-field.",
        Excerpt(named), ListFields(prose));
  }

  // The name "text" is strong evidence, which titles or one or two odd values do not outweigh.
  const bool is_named_text = NamesText(named, "text");
  const bool has_identifiers =
      10 * field.identifiers >= 9 * field.values && (!is_named_text || field.values > 2);
  const bool has_titles = !is_named_text && field.words < kMaxTitleWords * field.values &&
                          2 * field.sentences < field.values;
  if (!has_identifiers && !has_titles) return named;

  const int64_t min_words =
      has_identifiers ? kMinProseWords : kProseToTitleRatio * field.words / field.values;
  const std::vector<std::string> prose = others_with_words(min_words);
  if (prose.empty()) return named;
  if (has_identifiers) {
    if (const auto chosen = ChooseTextField(prose, ""); chosen.ok()) return prose[*chosen];
  }
  return BadInput(
      "cannot tell which field holds the text: %s has short values such as %s, and there is longer "
      "text in %s. Name it with --text-field.",
      Excerpt(named), field.example, ListFields(prose));
}

}  // namespace drover
