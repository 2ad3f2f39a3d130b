// Cuts CSV and TSV into rows of fields.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

using Row = std::vector<std::string>;

struct Dialect {
  char separator = ',';
  bool quotes = true;       // A field may be in quotation marks, within which they are doubled.
  bool is_evident = false;  // The text itself shows that it is a table.
};

bool IsBlank(std::string_view text);
bool IsBlankRow(const Row& row);

// Excel's way to name the separator, above the header.
inline bool NamesSeparator(std::string_view line) {
  return line.size() == 5 && line.starts_with("sep=");
}

// Builds one row from lines, or pieces of them.
class RowParser {
 public:
  explicit RowParser(Dialect dialect) : dialect_(dialect) {}

  // Returns whether the row is now whole.
  bool Feed(std::string_view text, bool ends_line);

  // Whether a quoted field looks like rows of a TSV that a quotation mark has swallowed.
  bool HasSwallowedRows() const;

  // What is wrong with the row, in a table of so many `columns`.
  absl::Status Check(size_t columns) const;

  Row row = Row(1);
  size_t bytes = 0;              // Fed so far, with one for each call.
  bool has_stray_quote = false;  // Text follows a closing mark.
  bool has_bare_quote = false;   // A field that is not in quotation marks holds one.

 private:
  enum class State : uint8_t { kStart, kPlain, kQuoted, kAfterQuote };

  void Advance(std::string_view& text);

  Dialect dialect_;
  State state_ = State::kStart;
};

using RowSink = std::function<absl::Status(const RowParser& parser, int64_t first_line)>;

// Gives `take` each row that is not blank, and leaves RowParser::Check to it. A row that is not
// UTF-8 is rejected. One that never ends, or is beyond the limits, is an error even with
// --skip-bad.
absl::Status ReadRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                      const RowSink& take);

}  // namespace drover
