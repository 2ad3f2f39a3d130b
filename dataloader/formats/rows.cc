#include "dataloader/formats/rows.h"

#include <algorithm>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr size_t kMaxColumns = 1 << 16;

}  // namespace

bool IsBlank(std::string_view text) { return absl::StripAsciiWhitespace(text).empty(); }
bool IsBlankRow(const Row& row) { return std::ranges::all_of(row, IsBlank); }

bool RowParser::Feed(std::string_view text, bool ends_line) {
  bytes += text.size() + 1;
  while (!text.empty() && row.size() <= kMaxColumns) Advance(text);
  if (ends_line && state_ == State::kQuoted) row.back() += '\n';
  return ends_line && state_ != State::kQuoted;
}

void RowParser::Advance(std::string_view& text) {
  const char c = text.front();
  size_t used = 1;
  if (state_ == State::kQuoted && c == '"') {
    state_ = State::kAfterQuote;
  } else if (state_ != State::kQuoted && c == dialect_.separator) {
    row.emplace_back();
    state_ = State::kStart;
  } else if (state_ == State::kQuoted || state_ == State::kPlain) {
    used = std::min(text.find(state_ == State::kQuoted ? '"' : dialect_.separator), text.size());
    row.back() += text.substr(0, used);
    has_bare_quote |= state_ == State::kPlain && absl::StrContains(text.substr(0, used), '"');
  } else if (c == '"' && dialect_.quotes) {
    if (state_ == State::kAfterQuote) row.back() += c;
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
        "the row has %d fields, but the first has %d. Quote fields that hold the separator, or "
        "name another with --separator.",
        row.size(), columns);
  }
  return absl::OkStatus();
}

absl::Status ReadRows(Dialect dialect, LineReader& lines, Rejections& rejections,
                      const RowSink& take) {
  RowParser parser(dialect);
  absl::Status problem;
  int64_t first_line = 0;
  const auto parse_line = [&]() -> absl::Status {
    if (lines.number() == 1 && NamesSeparator(lines.text())) return absl::OkStatus();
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
    if (!IsBlankRow(parser.row)) {
      RETURN_IF_ERROR(problem.ok() ? take(parser, first_line) : rejections.Reject(problem));
    }
    if (rejections.bad_records() > bad_before && lines.number() > first_line) {
      rejections.CountDropped("further_lines_of_bad_rows", lines.number() - first_line);
    }
    parser = RowParser(dialect);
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
