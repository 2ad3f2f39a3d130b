#include "dataloader/formats/table.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/text_field.h"

namespace drover {
namespace {

// Turns a table's rows into documents.
class TableParser {
 public:
  TableParser(const LineReader& lines, Documents& documents)
      : lines_(lines), documents_(documents) {}

  absl::Status TakeRow(const RowParser& parser, int64_t line) {
    const Row& row = parser.row;
    const auto where = [&] { return absl::StrCat(lines_.name(), ":", line); };
    if (columns_ == 0) {
      RETURN_IF_ERROR(Annotate(ChooseColumn(row), where()));
      if (!header_.empty()) return absl::OkStatus();
    }
    if (row == header_) {
      documents_.CountDropped("repeated_headers");
      return absl::OkStatus();
    }
    if (const absl::Status problem = parser.Check(columns_); !problem.ok()) {
      return documents_.Reject(Annotate(problem, where()));
    }
    return documents_.AddRecord(row[text_column_]);
  }

 private:
  // Chooses the text column, and decides whether the `first` row is a header.
  absl::Status ChooseColumn(const Row& first) {
    const std::string& wanted = documents_.options().text_field;
    columns_ = first.size();
    const bool is_lone_name = wanted.empty() && columns_ == 1 && IsPlainName(first[0]);
    if (is_lone_name || HasTextColumn(first, documents_.options())) {
      ASSIGN_OR_RETURN(text_column_, ChooseTextField(first, wanted));
      header_ = first;
      documents_.field = first[text_column_];
      while (columns_ > text_column_ + 1 && IsBlank(first[columns_ - 1])) --columns_;
      return absl::OkStatus();
    }
    if (size_t number = 0; absl::SimpleAtoi(wanted, &number) && number >= 1 && number <= columns_) {
      text_column_ = number - 1;
      documents_.field = wanted;
      return absl::OkStatus();
    }
    return BadInput(
        "cannot tell which column holds the text: the first row has %s. Give --text-field with the "
        "column's name, or with its number from 1 if there is no header. Remove any title above "
        "the header. If this is no table, give --format.",
        ListFields(first));
  }

  const LineReader& lines_;
  Documents& documents_;
  Row header_;          // Empty if the table has none.
  size_t columns_ = 0;  // 0 until the first row is read.
  size_t text_column_ = 0;
};

}  // namespace

absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents) {
  TableParser table(lines, documents);
  return ReadRows(dialect, lines, documents, [&](const RowParser& parser, int64_t line) {
    return table.TakeRow(parser, line);
  });
}

}  // namespace drover
