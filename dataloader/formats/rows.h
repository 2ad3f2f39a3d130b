// Parses CSV and TSV into rows of fields.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

using Row = std::vector<std::string>;

// How a quotation mark is written within a quoted field.
enum class Escape : uint8_t {
  kUnknown,    // No row has shown it yet. Until one does, a backslash is plain text.
  kDoubled,    // As "", in RFC 4180.
  kBackslash,  // As \", which Spark writes. A backslash is then doubled.
};

// How a CSV or TSV file is written.
struct Dialect {
  char separator = ',';
  bool quotes = true;  // Whether a field may be enclosed in quotation marks.
  Escape escape = Escape::kUnknown;
  int64_t first_line = 1;  // The line of the header or the first row. Those above are a title.
  size_t extra_header_rows = 0;  // The rows below the header that only describe the columns.
  // Whether the text alone, without the file's extension or any flag, shows that it is a table.
  bool is_evident = false;
};

bool IsBlank(std::string_view text);
bool IsBlankRow(const Row& row);

// Returns whether `line` is like "sep=;", which Excel accepts above the header to name the
// separator.
inline bool NamesSeparator(std::string_view line) {
  return line.size() == 5 && line.starts_with("sep=");
}

// Parses one row, which may span several lines. Use a new parser for each row, with the dialect of
// the one before.
class RowParser {
 public:
  explicit RowParser(Dialect dialect) : dialect_(dialect) {}

  // Parses the next line, or the next piece of a long line, without its line end. Returns whether
  // the row is now complete.
  bool Feed(std::string_view text, bool ends_line);

  // The dialect, with the `escape` that this row has shown if it was unknown.
  const Dialect& dialect() const { return dialect_; }

  // Returns whether a quoted field looks like several rows of a TSV, which happens when a quotation
  // mark that is plain text is taken to open a field.
  bool HasSwallowedRows() const;

  // Returns BadInput if the quoting of the row is broken, or the row does not fit a table of
  // `columns` columns. Extra fields are allowed if they are blank.
  absl::Status Check(size_t columns) const;

  Row row = Row(1);
  size_t bytes = 0;              // The bytes fed so far, plus one for each call of Feed.
  bool has_stray_quote = false;  // Text follows a closing quotation mark.
  bool has_bare_quote = false;   // An unquoted field holds a quotation mark.

 private:
  enum class State : uint8_t { kStart, kPlain, kQuoted, kAfterQuote };

  void Advance(std::string_view& text);
  void AdvanceInQuotes(std::string_view& text);
  void DetectEscape(std::string_view text);

  Dialect dialect_;
  State state_ = State::kStart;
};

using RowSink = std::function<absl::Status(const RowParser& parser, int64_t first_line)>;

// Passes each row that is not blank to `take`, which should call RowParser::Check. Lines above
// dialect.first_line are only counted. A row that is not UTF-8 goes to `rejections` instead. A row
// that never ends, or is beyond the limits on size and columns, is an error even with --skip-bad.
absl::Status ReadRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                      const RowSink& take);

}  // namespace drover
