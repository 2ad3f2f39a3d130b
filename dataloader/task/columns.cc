#include "dataloader/task/columns.h"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "dataloader/formats/dialect.h"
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

}  // namespace

bool IsUsualColumnName(std::string_view name) {
  static const std::set<std::string> usual = [] {
    // The readers of questions and of multiple choice know these columns themselves.
    std::set<std::string> names = {"context", "answer", "answer_start",
                                   "options", "sent1",  "sent2"};
    for (int task = Task_MIN; task <= Task_MAX; ++task) {
      const TaskSpec& spec = SpecOf(static_cast<Task>(task));
      // Such names as "positive" and "tag" are usual only for their own tasks.
      if (task == TASK_TOKENS || task == TASK_MULTILABEL || task == TASK_EMBED) continue;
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
  const auto has_field = [&](const Names& names) {
    return std::ranges::any_of(
        names, [&](std::string_view name) { return absl::EqualsIgnoreCase(name, field); });
  };
  const TaskSpec& spec = SpecOf(task_);
  return IsAssigned(field, given_) || IsUsualColumnName(field) || has_field(spec.text_columns) ||
         has_field(spec.pair_columns) || has_field(spec.label_columns) ||
         has_field(spec.negative_columns);
}

RecordHandler ColumnFinder::MakeHandler() {
  RecordHandler handler{.is_header = std::bind_front(&ColumnFinder::TakeFirstRow, this),
                        .is_column_name = std::bind_front(&ColumnFinder::IsColumnName, this),
                        .numbered_columns = {given_.text, given_.label},
                        .accepts_plain_text = unlabelled_.has_value()};
  if (task_ == TASK_TOKENS) {
    handler.conll =
        unlabelled_ ? ConllDetection::kOnlyWithEntityTags : ConllDetection::kUnlessRowsHoldLists;
  }
  return handler;
}

bool ColumnFinder::LooksLikeHeader(const Row& first) const {
  const auto is_usual = [&](const std::string& column) {
    const std::string_view field = FieldAt(first, column).value_or(column);
    return column.empty() || IsUsualColumnName(field) ||
           (IsUserDefined(task_) && IsColumnName(field) && !IsAssigned(field, given_));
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
  // Where no label is expected, a row of texts is as likely to come first as a header.
  if ((unlabelled_ || task_ == TASK_EMBED) && given_.text.empty() &&
      std::ranges::none_of(first, std::bind_front(&ColumnFinder::IsColumnName, this))) {
    // A form's header has questions, beside such names as Timestamp. Choose refuses a doubtful one.
    const auto may_be_of_form = [](const std::string& field) {
      return field.ends_with('?') ||
             (!field.empty() && std::ranges::all_of(field, absl::ascii_isalpha));
    };
    if (unlabelled_ && std::ranges::any_of(first, may_be_of_form)) return true;
    return std::ranges::all_of(first, [](const std::string& field) {
      return field.empty() || (CouldBeColumnName(field) && !IsProse(field));
    });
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
  header_has_id_ =
      std::ranges::any_of(first, [](auto& name) { return absl::EqualsIgnoreCase(name, "id"); });
  // In a header of numbers, the given numbers are names only if all of them are in the header.
  const std::array columns = {&given_.text, &given_.pair, &given_.label, &given_.negative};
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

absl::Status ColumnFinder::Choose(const Record& record) {
  const absl::StatusOr<Columns> chosen =
      unlabelled_ ? ChooseInputColumns(record.fields, task_, given_, unlabelled_->pairs)
                  : ChooseColumns(record.fields, task_, given_);
  // Earlier records had these texts too, but were taken to have none.
  if (chosen.ok() && unlabelled_ && first_fields_.contains(chosen->text) &&
      (chosen->pair.empty() || first_fields_.contains(chosen->pair)))
    return missing_column_;
  for (const auto& [name, value] : record.fields.items()) {
    if (!value.is_null()) first_fields_.insert(name);
  }
  // Spark and others leave a null out of a JSON record, so a later record may have the column.
  if (IsMissingField(chosen.status()) || (!chosen.ok() && unlabelled_ && !record.text.empty())) {
    missing_column_.Update(BadInput("%s: %s", record.where(), chosen.status().message()));
    return ++records_without_column_ < kRecordsToSample ? absl::OkStatus() : missing_column_;
  }
  if (!chosen.ok()) return Annotate(chosen.status(), record.where());
  chosen_ = *chosen;
  for (const auto& [name, value] : record.fields.items()) {
    if (chosen_->indicators.empty() || !given_.label.empty()) break;
    if (!AsIndicator(value) && !IsAssigned(name, *chosen_)) indicators_by_column_[name] = {};
  }
  // A file to predict on often has more prose, so only a guess at its text is checked.
  checks_unused_ =
      given_.text.empty() &&
      (unlabelled_ ? !IsColumnName(chosen_->text) : IsUserDefined(task_) && task_ != TASK_TOKENS);
  return Annotate(CheckHeaderIsUnambiguous(), record.file);
}

// Fails if a JSON record has a field that would have been chosen, had the first record had it.
absl::Status ColumnFinder::CheckNoNewColumn(const Record& record) const {
  const bool found_indicators = !chosen_->indicators.empty() && given_.label.empty();
  if (unlabelled_ || record.text.empty() || (task_ != TASK_EMBED && !found_indicators))
    return absl::OkStatus();
  const TaskSpec& spec = SpecOf(task_);
  for (const auto& [name, value] : record.fields.items()) {
    if (value.is_null() || first_fields_.contains(name)) continue;
    const auto fills = [&](const std::string& column, const Names& usual) {
      return column.empty() && std::ranges::count(usual, absl::AsciiStrToLower(name)) > 0;
    };
    const bool matters = found_indicators ? AsIndicator(value) == true
                                          : fills(chosen_->pair, spec.pair_columns) ||
                                                fills(chosen_->label, spec.label_columns) ||
                                                fills(chosen_->negative, spec.negative_columns);
    if (!matters || IsAssigned(name, *chosen_)) continue;
    return BadInput(
        "%s: the record has %s, which the first one lacks. Give all records the same fields.",
        record.where(), Excerpt(name));
  }
  return absl::OkStatus();
}

// Only the readers of text files join words into sentences.
absl::Status ColumnFinder::CheckNotWordByWord(const Record& record) {
  constexpr int kEnoughRecords = 20;
  if (task_ != TASK_TOKENS || !chosen_ || single_word_records_ < 0) return absl::OkStatus();
  const Json* words = FindField(record.fields, chosen_->text);
  const bool is_one_word = !record.text.empty() && chosen_->text != "text" && words != nullptr &&
                           words->is_string() &&
                           !absl::StrContains(words->get_ref<const std::string&>(), ' ');
  single_word_records_ = is_one_word ? single_word_records_ + 1 : -1;
  if (single_word_records_ < kEnoughRecords) return absl::OkStatus();
  return BadInput(
      "%s: each record has only one word. Give each a whole sentence, or save the table as CSV.",
      record.file);
}

absl::Status ColumnFinder::Add(const Record& record) {
  RETURN_IF_ERROR(chosen_ ? CheckNoNewColumn(record) : Choose(record));
  RETURN_IF_ERROR(CheckNotWordByWord(record));
  if (!chosen_ || sampled_records_ == kRecordsToSample) return absl::OkStatus();
  for (auto& [name, counts] : indicators_by_column_) {
    if (const auto is_set = AsIndicator(record.fields.value(name, Json())))
      ++counts[*is_set ? 1 : 0];
  }
  for (const auto& [name, value] : record.fields.items()) {
    if (!checks_unused_ || !value.is_string() || !IsProse(value.get_ref<const std::string&>()))
      continue;
    // A column such as label_text only spells out the label, so the model should not see it.
    if (IsAssigned(name, *chosen_) || absl::StartsWithIgnoreCase(name, "label")) continue;
    ++prose_values_by_column_[name];
  }
  if (++sampled_records_ < kRecordsToSample) return absl::OkStatus();
  return Annotate(CheckUnusedColumns(), record.file);
}

absl::Status ColumnFinder::CheckHeaderIsUnambiguous() const {
  const std::string& name = chosen_->text;
  if (!unlabelled_ || header_ != HeaderChoice::kDetect ||
      header_doubt_ != HeaderDoubt::kSecondHeader || IsColumnName(name) || IsPlainName(name) ||
      header_has_id_) {
    return absl::OkStatus();
  }
  return BadInput(
      "its first row, with %s, may be a header or a text. Give --header or --no-header.",
      Excerpt(name));
}

absl::Status ColumnFinder::Finish(const Path& file) const {
  return chosen_ ? Annotate(CheckUnusedColumns(), file.string()) : missing_column_;
}

absl::Status ColumnFinder::CheckUnusedColumns() const {
  for (const auto& [name, counts] : indicators_by_column_) {
    const int both = counts[0] + counts[1];
    if (counts[1] == 0 || both < 4 || 10 * (both + 1) < 9 * sampled_records_) continue;
    return BadInput(
        "the column %s has 0 and 1 as a class does, but not in the first record. Repair that, or "
        "name "
        "the columns of the classes as --label-column A,B,C.",
        Excerpt(name));
  }
  for (const auto& [name, count] : prose_values_by_column_) {
    if (4 * count < sampled_records_) continue;
    return BadInput(
        "the column %s holds text that the model would not see. Give --text-column and "
        "--pair-column to choose two texts, %s.",
        Excerpt(name),
        task_ == TASK_EMBED && !unlabelled_ ? "and --negative-column for a third"
                                            : "or --text-column alone for one");
  }
  return absl::OkStatus();
}

}  // namespace drover
