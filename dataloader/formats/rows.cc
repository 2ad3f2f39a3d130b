#include "dataloader/formats/rows.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr size_t kMaxColumns = 1 << 16;

// Whether `path` is named as Spark names the parts of a table, such as part-00000-3f2a-c000.csv.
bool IsSparkPart(const std::filesystem::path& path) {
  return ::fnmatch("part-[0-9]*-c[0-9][0-9][0-9].*", path.filename().c_str(), 0) == 0;
}

}  // namespace

bool IsBlank(std::string_view text) { return absl::StripAsciiWhitespace(text).empty(); }
bool IsBlankRow(const Row& row) { return std::ranges::all_of(row, IsBlank); }

bool RowParser::Feed(std::string_view text, bool ends_line) {
  bytes += text.size() + 1;
  if (dialect_.escape == Escape::kUnknown && dialect_.quotes && absl::StrContains(text, "\\\"")) {
    DetectEscape(text);
  }
  while (!text.empty() && row.size() <= kMaxColumns) Advance(text);
  if (ends_line && state_ == State::kQuoted) row.back() += '\n';
  return ends_line && state_ != State::kQuoted;
}

// Parses `text` with each kind of escape, and chooses one if only that one gives a sound row.
void RowParser::DetectEscape(std::string_view text) {
  enum Outcome : uint8_t { kBroken, kOpen, kClosed };
  const auto outcome_with = [&](Escape escape) {
    RowParser trial({.separator = dialect_.separator, .escape = escape});
    trial.state_ = state_;
    trial.Feed(text, /*ends_line=*/true);
    if (trial.has_stray_quote || trial.has_bare_quote) return kBroken;
    return trial.state_ == State::kQuoted ? kOpen : kClosed;
  };
  const Outcome doubled = outcome_with(Escape::kDoubled);
  const Outcome backslash = outcome_with(Escape::kBackslash);
  if (backslash != doubled) {
    dialect_.escape = backslash > doubled ? Escape::kBackslash : Escape::kDoubled;
  }
}

// Consumes the text of a quoted field up to its next quotation mark, or one backslash escape.
void RowParser::AdvanceInQuotes(std::string_view& text) {
  const bool has_escapes = dialect_.escape == Escape::kBackslash;
  if (has_escapes && (text.starts_with("\\\"") || text.starts_with("\\\\"))) text.remove_prefix(1);
  const size_t end = has_escapes ? text.find_first_of("\"\\", 1) : text.find('"');
  row.back() += text.substr(0, end);
  text.remove_prefix(std::min(end, text.size()));
}

void RowParser::Advance(std::string_view& text) {
  const char c = text.front();
  size_t used = 1;
  if (state_ == State::kQuoted && c == '"') {
    state_ = State::kAfterQuote;
  } else if (state_ == State::kQuoted) {
    AdvanceInQuotes(text);
    return;
  } else if (c == dialect_.separator) {
    row.emplace_back();
    state_ = State::kStart;
  } else if (state_ == State::kPlain) {
    used = std::min(text.find(dialect_.separator), text.size());
    row.back() += text.substr(0, used);
    has_bare_quote |= absl::StrContains(text.substr(0, used), '"');
  } else if (c == '"' && dialect_.quotes) {
    if (state_ == State::kAfterQuote) {
      row.back() += c;
      if (dialect_.escape == Escape::kUnknown) dialect_.escape = Escape::kDoubled;
    }
    state_ = State::kQuoted;
  } else if (c != ' ') {
    has_stray_quote |= state_ == State::kAfterQuote;
    row.back() += c;
    state_ = State::kPlain;
  }
  text.remove_prefix(used);
}

bool RowParser::HasSwallowedRows() const {
  return dialect_.separator == '\t' && row.size() > 1 &&
         std::ranges::any_of(row, [&](const std::string& field) {
           const int64_t lines = std::ranges::count(field, '\n');
           return lines > 0 && std::ranges::count(field, '\t') == lines * (std::ssize(row) - 1);
         });
}

absl::Status RowParser::Check(size_t columns) const {
  if (has_stray_quote) {
    return BadInput(
        "text follows a closing quotation mark. Double those within a field, or give --no-quotes "
        "if they are all plain text.");
  }
  if (HasSwallowedRows()) {
    return BadInput(
        "a quotation mark here seems to swallow the next rows. If such marks are plain text, give "
        "--no-quotes.");
  }
  if (row.size() < columns || !std::ranges::all_of(std::span(row).subspan(columns), IsBlank)) {
    return BadInput(
        "the row has %d fields, but the first has %d. %s", row.size(), columns,
        row.size() == 1 || columns == 1
            ? "Remove any title or note that is not a row of the table, or name its --separator."
            : "Quote fields that hold the separator, or name another with --separator.");
  }
  return absl::OkStatus();
}

absl::Status ReadRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                      const RowSink& take) {
  if (dialect.escape == Escape::kUnknown && IsSparkPart(lines.name())) {
    dialect.escape = Escape::kBackslash;
  }
  RowParser parser(dialect);
  absl::Status problem;
  int64_t first_line = 0;
  size_t columns = 0;  // Those of the first row.
  const auto parse_line = [&]() -> absl::Status {
    if (lines.number() == 1 && NamesSeparator(lines.text())) return absl::OkStatus();
    if (lines.number() < dialect.first_line) {
      if (lines.starts_line() && lines.text().find_first_not_of(" \t,;|\"") != std::string::npos) {
        rejections.CountDropped("lines_above_the_header");
      }
      return absl::OkStatus();
    }
    if (parser.bytes == 0) first_line = lines.number();
    problem.Update(lines.CheckBytes());
    const bool whole = parser.Feed(lines.text(), lines.ends_line());
    if (parser.bytes > kMaxRecordBytes)
      return TooLarge(absl::StrCat(lines.name(), ":", first_line));
    if (parser.row.size() > kMaxColumns) {
      return BadInput(
          "%s: a row of more than %d fields, which is the limit. If this is no table, give "
          "--format.",
          lines.where(), kMaxColumns);
    }
    if (!whole) return absl::OkStatus();
    const int64_t bad_before = rejections.bad_records();
    // This is how pandas writes a missing value in a table of one column.
    const bool is_empty_cell = columns == 1 && lines.text() == R"("")";
    if (is_empty_cell || !IsBlankRow(parser.row)) {
      if (columns == 0) columns = parser.row.size();
      RETURN_IF_ERROR(problem.ok() ? take(parser, first_line) : rejections.Reject(problem));
    }
    if (rejections.bad_records() > bad_before && lines.number() > first_line) {
      rejections.CountDropped("further_lines_of_bad_rows", lines.number() - first_line);
    }
    parser = RowParser(parser.dialect());
    problem = absl::OkStatus();
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(lines.ForEach(parse_line));
  if (parser.bytes == 0) return absl::OkStatus();
  return BadInput(
      "%s:%d: a quotation mark opens here and never closes. The file may be cut short. If such "
      "marks are plain text, give --no-quotes.",
      lines.name(), first_line);
}

}  // namespace drover
