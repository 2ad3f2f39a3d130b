#include "dataloader/formats/table_rows.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "dataloader/formats/totals_row.h"

namespace drover {
namespace {

constexpr size_t kMaxFooterRows = 20;

// Separates the data of one table from its headers and totals.
class DataRowFilter {
 public:
  DataRowFilter(const LineReader& lines, Rejections& rejections, const TableHandler& handler,
                bool has_second_header)
      : lines_(lines),
        rejections_(rejections),
        handler_(handler),
        expects_second_header_(has_second_header) {}

  absl::Status Take(const RowParser& parser, int64_t line) {
    const Row& row = parser.row;
    if (!shape_) {
      const absl::StatusOr<TableShape> shape = handler_.start(row);
      if (!shape.ok()) return Annotate(shape.status(), Where(line));
      shape_ = *shape;
      if (shape_->has_header) header_ = row;
      expects_second_header_ &= shape_->has_header;
      if (shape_->has_header) return absl::OkStatus();
    }
    if (std::exchange(expects_second_header_, false)) second_header_ = row;
    if (row == header_ || row == second_header_) {
      rejections_.CountDropped(row == header_ ? "repeated_headers" : "second_header_rows");
      return absl::OkStatus();
    }
    const bool extends_footer =
        !footer_.empty() && footer_.size() < kMaxFooterRows && ContinuesFooter(row);
    if (!extends_footer) RETURN_IF_ERROR(ReleaseFooter());
    const ColumnTotals::Match match = totals_.Compare(row);
    if (!extends_footer && match == ColumnTotals::Match::kNo) return TakeData(parser, line);
    footer_.push_back({parser, line, match == ColumnTotals::Match::kYes});
    return absl::OkStatus();
  }

  // Counts the rows that are still held back, which are the table's footer.
  void Finish() {
    if (!footer_.empty()) rejections_.CountDropped("totals_rows", std::ssize(footer_));
  }

 private:
  struct HeldRow {
    RowParser parser;
    int64_t line;
    bool is_total;  // True if the row is a total even with data below it.
  };

  std::string Where(int64_t line) const { return absl::StrCat(lines_.name(), ":", line); }

  absl::Status TakeData(const RowParser& parser, int64_t line) {
    if (absl::Status problem = parser.Check(shape_->columns); !problem.ok()) {
      if (parser.row.size() == header_.size() && parser.Check(header_.size()).ok()) {
        problem = BadInput(
            "the row has a value in a last column that has no name. Name the column in the header, "
            "or quote fields that hold the separator.");
      }
      return rejections_.Reject(Annotate(problem, Where(line)));
    }
    totals_.Add(parser.row);
    return handler_.take(parser.row, line);
  }

  // Handles the rows that were held back, now that more data shows that they are not the footer.
  absl::Status ReleaseFooter() {
    for (const HeldRow& held : std::exchange(footer_, {})) {
      if (held.is_total) {
        rejections_.CountDropped("totals_rows");
        totals_.EndGroup();
      } else {
        RETURN_IF_ERROR(TakeData(held.parser, held.line));
      }
    }
    return absl::OkStatus();
  }

  const LineReader& lines_;
  Rejections& rejections_;
  const TableHandler& handler_;
  bool expects_second_header_;
  std::optional<TableShape> shape_;
  Row header_;  // Empty if the table has none, as is second_header_.
  Row second_header_;
  ColumnTotals totals_;
  std::vector<HeldRow> footer_;  // The latest rows, if the first of them looks like a totals row.
};

}  // namespace

absl::Status ReadTableRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                           const TableHandler& handler) {
  DataRowFilter filter(lines, rejections, handler, dialect.has_second_header);
  RETURN_IF_ERROR(ReadRows(dialect, lines, rejections, [&](const RowParser& parser, int64_t line) {
    return filter.Take(parser, line);
  }));
  filter.Finish();
  return absl::OkStatus();
}

}  // namespace drover
