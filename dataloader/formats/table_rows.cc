#include "dataloader/formats/table_rows.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dataloader/formats/totals_row.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr size_t kMaxFooterRows = 20;

// Separates the data of one table from its headers and totals.
class DataRowFilter {
 public:
  DataRowFilter(const LineReader& lines, Rejections& rejections, const TableHandler& handler,
                size_t extra_header_rows)
      : lines_(lines),
        rejections_(rejections),
        handler_(handler),
        choice_(rejections.options().totals),
        extra_header_rows_(extra_header_rows) {}

  absl::Status Take(const RowParser& parser, int64_t line) {
    const Row& row = parser.row;
    if (!shape_) {
      const absl::StatusOr<TableShape> shape = handler_.start(row);
      if (!shape.ok()) return Annotate(shape.status(), Where(line));
      shape_ = *shape;
      if (shape_->has_header) {
        header_ = row;
        return absl::OkStatus();
      }
    }
    if (shape_->has_header && extra_headers_.size() < extra_header_rows_) {
      extra_headers_.push_back(row);
    }
    if (row == header_ || std::ranges::count(extra_headers_, row) > 0) {
      rejections_.CountDropped(row == header_ ? "repeated_headers" : "second_header_rows");
      return absl::OkStatus();
    }
    if (choice_ == TotalsChoice::kKeep) return TakeData(parser, line, {});
    ParseRowNumbers(row, numbers_);
    if (std::exchange(is_at_top_, false) && HasStatisticCaption(row)) {
      return TakeCaptionedTopRow(parser, line);
    }
    Match match = totals_.Compare(row, numbers_);
    const bool extends_footer = !footer_.empty() && footer_.size() < kMaxFooterRows &&
                                (match != Match::kNo || ContinuesFooter(row));
    if (!extends_footer && !footer_.empty()) {
      RETURN_IF_ERROR(ReleaseFooter());
      match = totals_.Compare(row, numbers_);
    }
    if (!extends_footer && match == Match::kNo) return TakeData(parser, line, numbers_);
    footer_.push_back({parser, line, numbers_, match});
    return absl::OkStatus();
  }

  // Counts the rows that are still held back, which are the table's footer. Returns an error if the
  // first or the last row could be a totals row as well as an example.
  absl::Status Finish() {
    const Match top =
        top_row_ ? below_top_row_.Compare(top_row_->parser.row, top_row_->numbers) : Match::kNo;
    if (top_row_ && choice_ == TotalsChoice::kDetect && top >= Match::kIfLast) {
      return CouldBeTotals(*top_row_);
    }
    if (top_row_ && choice_ == TotalsChoice::kDrop) {
      if (top == Match::kNo)
        RETURN_IF_ERROR(TakeData(top_row_->parser, top_row_->line, top_row_->numbers));
      if (top != Match::kNo) rejections_.CountDropped("totals_rows");
    }
    if (footer_.empty()) return absl::OkStatus();
    const auto is_sure = [](const HeldRow& held) { return held.match >= Match::kIfLast; };
    if (choice_ == TotalsChoice::kDetect && std::ranges::none_of(footer_, is_sure)) {
      return CouldBeTotals(footer_[0]);
    }
    rejections_.CountDropped("totals_rows", std::ssize(footer_));
    return absl::OkStatus();
  }

 private:
  using Match = ColumnTotals::Match;

  struct HeldRow {
    RowParser parser;
    int64_t line;
    RowNumbers numbers;
    Match match = Match::kNo;
  };

  absl::Status CouldBeTotals(const HeldRow& held) const {
    return BadInput(
        "%s: the row %s has the sum or the mean of the others, so it may be a totals row. Give "
        "--totals drop to leave it out, or --totals keep if it is data.",
        Where(held.line), Excerpt(*std::ranges::find_if_not(held.parser.row, IsBlank)));
  }

  // Handles a first row of data such as "Total,84". Only Finish can check it against the others, so
  // with --totals drop it is held back, and comes last if it is data.
  absl::Status TakeCaptionedTopRow(const RowParser& parser, int64_t line) {
    if (choice_ == TotalsChoice::kDetect) RETURN_IF_ERROR(TakeData(parser, line, numbers_));
    top_row_ = {parser, line, numbers_};
    return absl::OkStatus();
  }

  std::string Where(int64_t line) const { return absl::StrCat(lines_.name(), ":", line); }

  absl::Status TakeData(const RowParser& parser, int64_t line, const RowNumbers& numbers) {
    if (absl::Status problem = parser.Check(shape_->columns); !problem.ok()) {
      if (parser.row.size() == header_.size() && parser.Check(header_.size()).ok()) {
        problem = BadInput(
            "the row has a value in a last column that has no name. Name the column in the header, "
            "or quote fields that hold the separator.");
      }
      return rejections_.Reject(Annotate(problem, Where(line)));
    }
    totals_.Add(numbers);
    if (top_row_) below_top_row_.Add(numbers);
    return handler_.take(parser.row, line);
  }

  // Handles the rows that were held back, now that more data shows that they are not the footer.
  absl::Status ReleaseFooter() {
    for (const HeldRow& held : std::exchange(footer_, {})) {
      if (held.match == Match::kYes) {
        rejections_.CountDropped("totals_rows");
        totals_.EndGroup();
      } else {
        RETURN_IF_ERROR(TakeData(held.parser, held.line, held.numbers));
      }
    }
    return absl::OkStatus();
  }

  const LineReader& lines_;
  Rejections& rejections_;
  const TableHandler& handler_;
  TotalsChoice choice_;
  size_t extra_header_rows_;
  std::optional<TableShape> shape_;
  Row header_;  // Empty if the table has none.
  std::vector<Row> extra_headers_;
  bool is_at_top_ = true;           // Whether no row below the headers has been taken.
  std::optional<HeldRow> top_row_;  // The first row of data, if its caption names a statistic.
  ColumnTotals below_top_row_;
  ColumnTotals totals_;
  RowNumbers numbers_;           // Those of the row that Take is handling.
  std::vector<HeldRow> footer_;  // The latest rows, if the first of them looks like a totals row.
};

}  // namespace

absl::Status ReadTableRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                           const TableHandler& handler) {
  DataRowFilter filter(lines, rejections, handler, dialect.extra_header_rows);
  RETURN_IF_ERROR(ReadRows(dialect, lines, rejections, [&](const RowParser& parser, int64_t line) {
    return filter.Take(parser, line);
  }));
  return filter.Finish();
}

}  // namespace drover
