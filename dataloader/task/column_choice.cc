#include "dataloader/task/column_choice.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The names of two columns that are a pair of texts to predict on, beside the task's usual ones.
constexpr auto kInputPairs = std::to_array<std::pair<const char*, const char*>>({
    {"question", "context"},
    {"question", "passage"},
    {"question", "sentence"},
    {"query", "passage"},
    {"query", "document"},
    {"query", "doc"},
    {"query", "text"},
    {"#1 String", "#2 String"},
});

// Whether a column of this name holds row ids, and so cannot be a text or a label.
bool IsIdentifier(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return lower.empty() || lower == "id" || lower == "idx" || lower == "index" ||
         lower.ends_with("_id") || lower.ends_with(" id") || lower.starts_with("unnamed:") ||
         lower.starts_with("__index");
}

std::vector<std::string> UnassignedColumns(const Json& record, const Columns& columns) {
  std::vector<std::string> names;
  for (const auto& [name, value] : record.items()) {
    if (IsIdentifier(name) || IsAssigned(name, columns) || value.is_discarded()) continue;
    names.push_back(name);
  }
  return names;
}

// If `column` is empty, sets it to the first of `names` that the record has and that is not
// `taken`.
void TakeFirstPresent(const Json& record, const Names& names, const Columns& taken,
                      std::string& column) {
  for (const std::string_view name : names) {
    const bool is_free = !IsAssigned(name, taken);
    if (column.empty() && is_free && FindField(record, name) != nullptr) column = name;
  }
}

// Returns an error unless the record has `column`. `role` is as in the flag's name, and `usual` is
// a name that the column could have.
absl::Status CheckPresent(const Json& record, const std::string& column, std::string_view usual,
                          std::string_view role) {
  if (!column.empty() && FindField(record, column) != nullptr) return absl::OkStatus();
  return BadInput(
      "there is no %s column such as %s among: %s. Name it with --%s-column, or give its number "
      "from 1 if there is no header.",
      role, Excerpt(column.empty() ? usual : column), ListFields(FieldNames(record)), role);
}

// Moves a --label-column of the form A,B,C into `indicators`.
absl::Status SplitIndicators(const Json& record, Columns& columns) {
  const std::vector<std::string> names = FieldNames(record);
  for (const std::string_view part : absl::StrSplit(std::exchange(columns.label, ""), ',')) {
    std::string name(Trim(part));
    if (size_t number = 0; FindField(record, name) == nullptr && absl::SimpleAtoi(name, &number) &&
                           number >= 1 && number <= names.size()) {
      name = names[number - 1];
    }
    RETURN_IF_ERROR(CheckPresent(record, name, "", "label"));
    columns.indicators.push_back(name);
  }
  return absl::OkStatus();
}

// Finds a multi-label set's column for each class, if the user names them or it has no label
// column.
absl::Status ChooseIndicators(const Json& record, Columns& columns) {
  if (absl::StrContains(columns.label, ',') && FindField(record, columns.label) == nullptr) {
    return SplitIndicators(record, columns);
  }
  if (!columns.label.empty()) return absl::OkStatus();
  std::vector<std::string> names = UnassignedColumns(record, columns);
  std::erase_if(names, [&](const std::string& name) { return !AsIndicator(record[name]); });
  if (names.size() > 1) columns.indicators = names;
  return absl::OkStatus();
}

// An embedding task needs only a text. Whatever else its file has decides the kind of example.
absl::StatusOr<Columns> ChooseEmbeddingColumns(const Json& record, Columns given) {
  const TaskSpec& spec = SpecOf(TASK_EMBED);
  const bool text_is_given = !given.text.empty();
  TakeFirstPresent(record, spec.text_columns, given, given.text);
  TakeFirstPresent(record, spec.pair_columns, given, given.pair);
  TakeFirstPresent(record, spec.negative_columns, given, given.negative);
  if (given.negative.empty() && !given.pair.empty()) {
    TakeFirstPresent(record, spec.label_columns, given, given.label);
  }
  if (const std::vector<std::string> rest = UnassignedColumns(record, given);
      given.text.empty() && !rest.empty() && rest.size() <= (given.pair.empty() ? 2U : 1U)) {
    given.text = rest[0];
    if (rest.size() == 2) given.pair = rest[1];
  }
  RETURN_IF_ERROR(CheckPresent(record, given.text, spec.text_columns[0], "text"));
  if (!given.pair.empty() || !given.negative.empty() || !given.label.empty()) {
    RETURN_IF_ERROR(CheckPresent(record, given.pair, spec.pair_columns[0], "pair"));
  }
  if (!given.negative.empty())
    RETURN_IF_ERROR(CheckPresent(record, given.negative, "", "negative"));
  if (!given.label.empty()) RETURN_IF_ERROR(CheckPresent(record, given.label, "", "label"));
  if (!given.label.empty() && !given.negative.empty()) {
    return BadInput("--label-column and a negative exclude each other: a score is for a pair");
  }
  if (text_is_given || given.pair.empty() || !given.label.empty() || !given.negative.empty()) {
    return given;
  }
  for (const std::string& name : UnassignedColumns(record, given)) {
    // In some sets a higher label means more alike, and in others, such as MNLI, less.
    if (absl::StrContainsIgnoreCase(name, "label")) {
      return BadInput(
          "the column %s labels the pairs. Give it as --label-column if a higher number means more "
          "alike. Otherwise keep only the pairs that match, and give --text-column and "
          "--pair-column.",
          Excerpt(name));
    }
    if (!ParseNumber(AsText(record[name], "").value_or(""))) continue;
    return BadInput(
        "the column %s holds numbers. Give it as --label-column if they score the pairs, or give "
        "--text-column and --pair-column if every pair is a match.",
        Excerpt(name));
  }
  return given;
}

}  // namespace

bool IsAssigned(std::string_view name, const Columns& columns) {
  const auto matches = [&](const std::string& column) {
    return !column.empty() && absl::EqualsIgnoreCase(name, column);
  };
  return matches(columns.text) || matches(columns.pair) || matches(columns.label) ||
         matches(columns.negative) || std::ranges::any_of(columns.indicators, matches);
}

// In scripts that are written without spaces, such as Thai and Chinese, two letters count as a
// word.
bool IsProse(std::string_view text) {
  int half_words = 0;
  int letters = 0;
  int digits = 0;
  bool after_space = true;
  for (text = text.substr(0, 1024); !text.empty();) {
    const char32_t c = PopCharacter(text);
    digits += c >= '0' && c <= '9' ? 1 : 0;
    after_space |= IsWhitespace(c);
    if (!IsLetter(c)) continue;
    ++letters;
    const bool unspaced = (c >= 0x0E00 && c < 0x1800) || (c >= 0x3040 && c < 0xA000);
    const bool starts_word = std::exchange(after_space, false);
    half_words += unspaced ? 1 : (starts_word ? 2 : 0);
  }
  return half_words >= 6 && letters > 2 * digits;
}

absl::StatusOr<Columns> ChooseColumns(const Json& record, Task task, Columns given) {
  if (task == TASK_EMBED) return ChooseEmbeddingColumns(record, std::move(given));
  const TaskSpec& spec = SpecOf(task);
  // In a user-defined task, --text-column without --pair-column asks for single texts.
  const bool detects_pair = !IsUserDefined(task) || given.text.empty();
  TakeFirstPresent(record, spec.text_columns, given, given.text);
  if (detects_pair) TakeFirstPresent(record, spec.pair_columns, given, given.pair);
  TakeFirstPresent(record, spec.label_columns, given, given.label);
  if (task == TASK_MULTILABEL) RETURN_IF_ERROR(ChooseIndicators(record, given));
  // If only the text or only the label is still unknown and one column is left, take that column.
  const bool has_label = !given.label.empty() || !given.indicators.empty();
  if (IsUserDefined(task) && given.text.empty() == has_label) {
    const std::vector<std::string> rest = UnassignedColumns(record, given);
    if (rest.size() == 1) (has_label ? given.text : given.label) = rest[0];
  }
  RETURN_IF_ERROR(CheckPresent(record, given.text, spec.text_columns[0], "text"));
  if (!given.pair.empty() && spec.pair_columns.empty() && IsUserDefined(task)) {
    return BadInput("--pair-column has no use in tagging words. Leave it out.");
  }
  if (!given.pair.empty() || (!IsUserDefined(task) && !spec.pair_columns.empty())) {
    RETURN_IF_ERROR(CheckPresent(record, given.pair,
                                 spec.pair_columns.empty() ? "" : spec.pair_columns[0], "pair"));
  }
  if (!given.indicators.empty()) return given;
  if (given.label.empty() || FindField(record, given.label) == nullptr) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no label column such as %s among: %s. If one of them is, name it with "
        "--label-column. Otherwise the file has no labels, and is only for `drover predict`.",
        Excerpt(given.label.empty() ? spec.label_columns[0] : given.label),
        ListFields(FieldNames(record))));
  }
  if (given.label == given.text || given.label == given.pair) {
    return BadInput("%s cannot be both a text and the label. Name another column.",
                    Excerpt(given.label));
  }
  return given;
}

absl::StatusOr<Columns> ChooseInputColumns(const Json& record, Task task, Columns given,
                                           std::optional<bool> pairs) {
  const TaskSpec& usual = SpecOf(TASK_CLASSIFY);
  const bool detects_pair = given.pair.empty() && pairs.value_or(given.text.empty());
  for (const auto& [first, second] : kInputPairs) {
    const bool fits =
        given.text.empty() ? FindField(record, first) != nullptr : given.text == first;
    if (detects_pair && given.pair.empty() && fits && FindField(record, second) != nullptr) {
      given.text = first;
      given.pair = second;
    }
  }
  TakeFirstPresent(record, usual.text_columns, given, given.text);
  TakeFirstPresent(record, SpecOf(task).text_columns, given, given.text);
  if (detects_pair) TakeFirstPresent(record, usual.pair_columns, given, given.pair);

  // Otherwise the texts are in the only columns that are left and hold no number, or the only ones
  // with prose.
  std::vector<std::string*> wanted;
  if (given.text.empty()) wanted.push_back(&given.text);
  if (given.pair.empty() && pairs == true) wanted.push_back(&given.pair);
  std::vector<std::string> rest = UnassignedColumns(record, given);
  std::erase_if(rest, [&](auto& name) {
    return ParseNumber(AsText(record[name], "").value_or("")).has_value();
  });
  if (rest.size() != wanted.size()) {
    std::erase_if(rest,
                  [&](auto& name) { return !IsProse(AsText(record[name], "").value_or("")); });
  }
  for (size_t i = 0; rest.size() == wanted.size() && i < rest.size(); ++i) *wanted[i] = rest[i];

  const bool is_question = SpecOf(task).head == HEAD_SPAN;
  RETURN_IF_ERROR(CheckPresent(record, given.text, is_question ? "question" : "text", "text"));
  if (!given.pair.empty() || pairs == true) {
    RETURN_IF_ERROR(
        CheckPresent(record, given.pair, is_question ? "context" : "text_pair", "pair"));
  }
  return given;
}

std::string Describe(const Columns& columns) {
  std::string text = absl::StrCat(
      Excerpt(columns.text),
      columns.pair.empty() ? " as the text" : " and " + Excerpt(columns.pair) + " as the pair");
  if (!columns.negative.empty()) {
    absl::StrAppend(&text, " and ", Excerpt(columns.negative), " as the negative");
  }
  if (!columns.label.empty())
    absl::StrAppend(&text, " and ", Excerpt(columns.label), " as the label");
  if (!columns.indicators.empty()) {
    absl::StrAppend(&text, " and a class for each of ", ListFields(columns.indicators));
  }
  return text;
}

}  // namespace drover
