#include "dataloader/task/columns.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/task/fields.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// How many records at the start of a file are searched for prose in unused columns.
constexpr int kRecordsToSample = 1000;

bool IsNumeral(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

// Whether `row` is the header that pandas writes for unnamed columns: 0, 1, 2 and so on, perhaps
// after an empty name for the index column.
bool IsNumberedHeader(const Row& row) {
  const bool counts_up =
      row.back() == std::to_string(row.size() - 1) || row.back() == std::to_string(row.size() - 2);
  return counts_up &&
         std::ranges::all_of(row, [](auto& name) { return name.empty() || IsNumeral(name); });
}

// Whether a column of this name holds row ids, and so cannot be a text or a label.
bool IsIdentifier(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  return lower.empty() || lower == "id" || lower == "idx" || lower == "index" ||
         lower.ends_with("_id") || lower.ends_with(" id") || lower.starts_with("unnamed:") ||
         lower.starts_with("__index");
}

// Whether the column `name` is one of `columns`.
bool IsAssigned(std::string_view name, const Columns& columns) {
  return absl::EqualsIgnoreCase(name, columns.text) || absl::EqualsIgnoreCase(name, columns.pair) ||
         absl::EqualsIgnoreCase(name, columns.label);
}

std::vector<std::string> UnassignedColumns(const Json& record, const Columns& columns) {
  std::vector<std::string> names = FieldNames(record);
  std::erase_if(names, [&](const std::string& name) {
    return IsIdentifier(name) || IsAssigned(name, columns);
  });
  return names;
}

// If `column` is empty, sets it to the first of `names` that the record has and that is not
// `taken`.
void TakeFirstPresent(const Json& record, const Names& names, const Columns& taken,
                      std::string& column) {
  for (const std::string_view name : names) {
    const bool is_free = name != taken.text && name != taken.pair && name != taken.label;
    if (column.empty() && is_free && FindField(record, name) != nullptr) column = name;
  }
}

// Returns an error unless the record has `column`. `role` is "text", "pair" or "label", and `usual`
// are the task's names for that column.
absl::Status CheckPresent(const Json& record, const std::string& column, const Names& usual,
                          std::string_view role) {
  if (!column.empty() && FindField(record, column) != nullptr) return absl::OkStatus();
  return BadInput(
      "there is no %s column such as %s among: %s. Name it with --%s-column, or give its number "
      "from 1 if there is no header.",
      role, Excerpt(column.empty() ? usual[0] : column), ListFields(FieldNames(record)), role);
}

// Fills in the columns that the user has not `given`, from the fields of a file's first record.
absl::StatusOr<Columns> ChooseColumns(const Json& record, Task task, Columns given) {
  const TaskSpec& spec = SpecOf(task);
  // In a user-defined task, --text-column without --pair-column asks for single texts.
  const bool detects_pair = !IsUserDefined(task) || given.text.empty();
  TakeFirstPresent(record, spec.text_columns, given, given.text);
  if (detects_pair) TakeFirstPresent(record, spec.pair_columns, given, given.pair);
  TakeFirstPresent(record, spec.label_columns, given, given.label);
  // If only the text or only the label is still unknown and one column is left, take that column.
  if (IsUserDefined(task) && given.text.empty() != given.label.empty()) {
    std::string& missing = given.text.empty() ? given.text : given.label;
    const std::vector<std::string> rest = UnassignedColumns(record, given);
    if (rest.size() == 1) missing = rest[0];
  }
  RETURN_IF_ERROR(CheckPresent(record, given.text, spec.text_columns, "text"));
  if (!given.pair.empty() || (!IsUserDefined(task) && !spec.pair_columns.empty())) {
    RETURN_IF_ERROR(CheckPresent(record, given.pair, spec.pair_columns, "pair"));
  }
  RETURN_IF_ERROR(CheckPresent(record, given.label, spec.label_columns, "label"));
  if (given.label == given.text || given.label == given.pair) {
    return BadInput("%s cannot be both a text and the label. Name another column.",
                    Excerpt(given.label));
  }
  return given;
}

// Whether `text` has three or more words and few digits, which rules out dates and addresses. In
// scripts that are written without spaces, such as Thai and Chinese, two letters count as a word.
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

}  // namespace

bool IsHeader(const Row& first, Task task, const Columns& given) {
  // A column given by number means that there is no header, unless pandas numbered the columns.
  if (IsNumeral(given.text)) return IsNumberedHeader(first);
  // CoLA's original files have no header, and four columns of which the second is the label.
  const bool is_cola_record = task == TASK_COLA && first.size() == 4 && IsNumeral(first[1]);
  return !is_cola_record;
}

absl::Status ColumnFinder::Add(const Record& record) {
  if (!chosen_) {
    const absl::StatusOr<Columns> chosen = ChooseColumns(record.fields, task_, given_);
    if (!chosen.ok()) return Annotate(chosen.status(), record.where());
    chosen_ = *chosen;
  }
  const bool text_was_detected = IsUserDefined(task_) && given_.text.empty();
  if (!text_was_detected || sampled_records_ == kRecordsToSample) return absl::OkStatus();
  for (const auto& [name, value] : record.fields.items()) {
    // A column such as label_text only spells out the label, so the model should not see it.
    if (IsAssigned(name, *chosen_) || absl::StartsWithIgnoreCase(name, "label")) continue;
    if (value.is_string() && IsProse(value.get_ref<const std::string&>())) {
      ++prose_values_by_column_[name];
    }
  }
  if (++sampled_records_ < kRecordsToSample) return absl::OkStatus();
  return Annotate(CheckUnusedColumns(), record.file);
}

absl::Status ColumnFinder::CheckUnusedColumns() const {
  for (const auto& [name, count] : prose_values_by_column_) {
    if (4 * count < sampled_records_) continue;
    return BadInput(
        "the column %s holds text that the model would not see. Give --text-column and "
        "--pair-column to choose two texts, or --text-column alone for one.",
        Excerpt(name));
  }
  return absl::OkStatus();
}

}  // namespace drover
