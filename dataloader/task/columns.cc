#include "dataloader/task/columns.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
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

// Returns the field of `row` in the column whose number from 1 is `column`, if there is one.
std::optional<std::string_view> FieldAt(const Row& row, const std::string& column) {
  size_t number = 0;
  if (!IsNumeral(column) || !absl::SimpleAtoi(column, &number) || number < 1 ||
      number > row.size()) {
    return std::nullopt;
  }
  return Trim(row[number - 1]);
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
    const bool is_free = name != taken.text && name != taken.pair && name != taken.label;
    if (column.empty() && is_free && FindField(record, name) != nullptr) column = name;
  }
}

// Returns an error unless the record has `column`. `role` is "text" or "pair", and `usual` are
// the task's names for that column.
absl::Status CheckPresent(const Json& record, const std::string& column, const Names& usual,
                          std::string_view role) {
  if (!column.empty() && FindField(record, column) != nullptr) return absl::OkStatus();
  return BadInput(
      "there is no %s column such as %s among: %s. Name it with --%s-column, or give its number "
      "from 1 if there is no header.",
      role, Excerpt(column.empty() ? usual[0] : column), ListFields(FieldNames(record)), role);
}

// Fills in the columns that the user has not `given`, from the fields of a record. If only the
// label is lacking, IsMissingField is true of the error.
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
  if (given.label.empty() || FindField(record, given.label) == nullptr) {
    return absl::NotFoundError(absl::StrFormat(
        "there is no label column such as %s among: %s. If one of them is, name it with "
        "--label-column. Otherwise the file has no labels, and cannot be trained on or scored.",
        Excerpt(given.label.empty() ? spec.label_columns[0] : given.label),
        ListFields(FieldNames(record))));
  }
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

bool IsUsualColumnName(std::string_view name) {
  static const std::set<std::string> usual = [] {
    // The readers of questions and of multiple choice know these columns themselves.
    std::set<std::string> names = {"context", "answer", "answer_start",
                                   "options", "sent1",  "sent2"};
    for (int task = Task_MIN; task <= Task_MAX; ++task) {
      const TaskSpec& spec = SpecOf(static_cast<Task>(task));
      for (const Names& columns : {spec.text_columns, spec.pair_columns, spec.label_columns}) {
        for (const std::string_view column : columns) {
          if (!IsNumeral(column)) names.insert(absl::AsciiStrToLower(column));
        }
      }
    }
    return names;
  }();
  return CouldBeColumnName(name) &&
         (NamesText(name, "") || usual.contains(absl::AsciiStrToLower(Trim(name))));
}

bool ColumnFinder::IsColumnName(std::string_view field) const {
  field = Trim(field);
  if (header_ == HeaderChoice::kAbsent || field.empty() || IsNumeral(field)) return false;
  return IsAssigned(field, given_) || IsUsualColumnName(field);
}

bool ColumnFinder::LooksLikeHeader(const Row& first) const {
  const auto is_usual = [&](const std::string& column) {
    return column.empty() || IsUsualColumnName(FieldAt(first, column).value_or(column));
  };
  // Columns that are given by number suggest that there is no header.
  if (IsNumeral(given_.text)) {
    const bool label_is_named = !given_.label.empty() && !IsNumeral(given_.label);
    return IsNumberedHeader(first) || label_is_named ||
           (is_usual(given_.text) && is_usual(given_.label));
  }
  if (given_.text.empty() && FieldAt(first, given_.label)) {
    return IsNumberedHeader(first) || std::ranges::any_of(first, IsUsualColumnName);
  }
  // CoLA's original files have no header, and four columns of which the second is the label.
  return task_ != TASK_COLA || first.size() != 4 || !IsNumeral(first[1]);
}

bool ColumnFinder::TakeFirstRow(const Row& first) {
  if (header_ == HeaderChoice::kAbsent) return false;
  if (header_ == HeaderChoice::kDetect && !LooksLikeHeader(first)) {
    header_doubt_ = HeaderDoubt::kHeader;
    return false;
  }
  header_doubt_ = HeaderDoubt::kSecondHeader;
  // In a header of numbers, the given numbers are names only if all of them are in the header.
  const std::array columns = {&given_.text, &given_.pair, &given_.label};
  const auto is_position = [&](const std::string* column) {
    return IsNumeral(*column) && std::ranges::count(first, *column) == 0;
  };
  if (std::ranges::none_of(columns, is_position)) return true;
  for (std::string* column : columns) {
    const std::string_view name = FieldAt(first, *column).value_or("");
    if (!name.empty()) *column = name;
  }
  return true;
}

absl::Status ColumnFinder::Add(const Record& record) {
  if (!chosen_) {
    const absl::StatusOr<Columns> chosen = ChooseColumns(record.fields, task_, given_);
    // Spark and others leave a null out of a JSON record, so a later record may have the column.
    if (IsMissingField(chosen.status())) {
      no_label_column_.Update(BadInput("%s: %s", record.where(), chosen.status().message()));
      return ++records_without_label_ < kRecordsToSample ? absl::OkStatus() : no_label_column_;
    }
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

absl::Status ColumnFinder::Finish(const Path& file) const {
  return chosen_ ? Annotate(CheckUnusedColumns(), file.string()) : no_label_column_;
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
