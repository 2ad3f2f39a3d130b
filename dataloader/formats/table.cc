#include "dataloader/formats/table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/field_survey.h"
#include "dataloader/formats/table_rows.h"
#include "dataloader/formats/text_field.h"

namespace drover {
namespace {

// Turns a table's rows into documents.
class TableParser {
 public:
  TableParser(const LineReader& lines, Documents& documents)
      : lines_(lines), documents_(documents) {}

  // Holds back the first rows until FieldSurvey has checked a text column that its name chose.
  absl::Status TakeRow(const Row& row) {
    if (surveyed_.empty()) return documents_.AddRecord(row[text_column_]);
    size_t bytes = row.size() * sizeof(std::string);
    for (size_t i = 0; i < surveyed_.size(); ++i) {
      if (!IsBlank(surveyed_[i])) survey_.AddText(surveyed_[i], row[i]);
      bytes += row[i].size();
    }
    held_.push_back(row);
    return survey_.NeedsMore(documents_.field, bytes) ? absl::OkStatus() : Flush();
  }

  // Settles the text column, and passes on the rows that were held back.
  absl::Status Flush() {
    if (surveyed_.empty()) return absl::OkStatus();
    const Row names = std::exchange(surveyed_, {});
    const absl::StatusOr<std::string> field = survey_.Choose(documents_.field);
    if (!field.ok()) return Annotate(field.status(), lines_.name());
    documents_.field = *field;
    text_column_ = std::ranges::find(names, *field) - names.begin();
    for (const Row& row : std::exchange(held_, {})) RETURN_IF_ERROR(TakeRow(row));
    return absl::OkStatus();
  }

  // Chooses the text column, and decides whether the `first` row is a header.
  absl::StatusOr<TableShape> ChooseColumn(const Row& first) {
    const std::string& wanted = documents_.options().text_field;
    size_t columns = first.size();
    const bool is_lone_name = wanted.empty() && columns == 1 && IsPlainName(first[0]);
    if (is_lone_name || HasTextColumn(first, documents_.options())) {
      ASSIGN_OR_RETURN(text_column_, ChooseTextField(first, wanted));
      documents_.field = first[text_column_];
      while (columns > text_column_ + 1 && IsBlank(first[columns - 1])) --columns;
      if (wanted.empty() && columns > 1) {
        surveyed_ = first;
        surveyed_.resize(columns);
      }
      return TableShape{.has_header = true, .columns = columns};
    }
    if (size_t number = 0; absl::SimpleAtoi(wanted, &number) && number >= 1 && number <= columns) {
      text_column_ = number - 1;
      documents_.field = wanted;
      return TableShape{.has_header = NamesText(first[text_column_], ""), .columns = columns};
    }
    return BadInput(
        "cannot tell which column holds the text: the first row has %s. Give --text-field with the "
        "column's name, or with its number from 1 if there is no header. A title above the header "
        "is passed over once the column is named. If this is no table, give --format.",
        ListFields(first));
  }

 private:
  const LineReader& lines_;
  Documents& documents_;
  Row surveyed_;  // The names of the columns, until the text column is settled.
  FieldSurvey survey_;
  std::vector<Row> held_;
  size_t text_column_ = 0;
};

}  // namespace

absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents) {
  TableParser table(lines, documents);
  RETURN_IF_ERROR(ReadTableRows(
      dialect, lines, documents,
      {.start = [&](const Row& first) { return table.ChooseColumn(first); },
       .take = [&](const Row& row, int64_t /*line*/) { return table.TakeRow(row); }}));
  return table.Flush();
}

}  // namespace drover
