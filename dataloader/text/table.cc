#include "dataloader/text/table.h"

#include <algorithm>
#include <optional>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "dataloader/text/text_field.h"

namespace drover {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kMostColumns = 1 << 16;
constexpr char kNoSeparator = '\n';

bool IsBlank(std::string_view text) { return absl::StripAsciiWhitespace(text).empty(); }
bool IsBlankRow(const Row& row) { return std::ranges::all_of(row, IsBlank); }

// Excel's way to name the separator, above the header.
bool NamesSeparator(std::string_view line) { return line.size() == 5 && line.starts_with("sep="); }

// Builds one row from lines, or pieces of them.
class RowParser {
 public:
  explicit RowParser(Dialect dialect) : dialect_(dialect) {}

  // Returns whether the row is now whole.
  bool Feed(std::string_view text, bool ends_line) {
    bytes += text.size() + 1;
    while (!text.empty() && row.size() <= kMostColumns) Advance(text);
    if (ends_line && state_ == State::kQuoted) row.back() += '\n';
    return ends_line && state_ != State::kQuoted;
  }

  Row row = Row(1);
  size_t bytes = 0;
  bool has_stray_quote = false;

  // Whether a quoted field looks like rows of a TSV that a quotation mark has swallowed.
  bool HasSwallowedRows() const {
    return dialect_.separator == '\t' && row.size() > 1 &&
           std::ranges::any_of(row, [&](const std::string& field) {
             const int64_t lines = std::ranges::count(field, '\n');
             return lines > 0 && std::ranges::count(field, '\t') == lines * (std::ssize(row) - 1);
           });
  }

 private:
  enum class State : uint8_t { kStart, kPlain, kQuoted, kAfterQuote };

  void Advance(std::string_view& text) {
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

  Dialect dialect_;
  State state_ = State::kStart;
};

// The first rows, if their quotation marks are in order and they all have as many fields.
std::optional<std::vector<Row>> ParseEvenly(std::span<const std::string> lines, Dialect dialect) {
  std::vector<Row> rows;
  RowParser parser(dialect);
  for (const std::string& line : lines) {
    if (!parser.Feed(line, /*ends_line=*/true)) continue;
    if (parser.has_stray_quote || parser.HasSwallowedRows()) return std::nullopt;
    if (!IsBlankRow(parser.row)) rows.push_back(std::move(parser.row));
    if (!rows.empty() && rows.back().size() != rows[0].size()) return std::nullopt;
    parser = RowParser(dialect);
  }
  // A quotation mark that is still open, and has swallowed later rows.
  if (parser.row.back().find('\t') != std::string::npos) return std::nullopt;
  return rows;
}

Row ParseLine(std::string_view line, char separator) {
  RowParser parser({.separator = separator});
  parser.Feed(line, /*ends_line=*/true);
  return parser.row;
}

bool HasTextColumn(const Row& header, const ReadOptions& options) {
  return std::ranges::any_of(header,
                             [&](auto& name) { return NamesText(name, options.text_field); });
}

bool IsName(std::string_view field) {
  return std::ranges::all_of(field, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

class TableParser {
 public:
  TableParser(const LineReader& lines, Documents& documents)
      : lines_(lines), documents_(documents) {}

  absl::Status TakeRow(const RowParser& parser, int64_t line) {
    const Row& row = parser.row;
    const auto where = [&] { return absl::StrCat(lines_.name(), ":", line); };
    if (IsBlankRow(row)) return absl::OkStatus();
    if (columns_ == 0) {
      RETURN_IF_ERROR(Annotate(ChooseColumn(row), where()));
      if (!header_.empty()) return absl::OkStatus();
    }
    if (row == header_) {
      documents_.CountDropped("repeated_headers");
      return absl::OkStatus();
    }
    if (parser.has_stray_quote) {
      return documents_.Reject(BadInput(
          "%s: text follows a closing quotation mark. Double those within a field, or give "
          "--no-quotes if they are all plain text.",
          where()));
    }
    if (parser.HasSwallowedRows()) {
      return documents_.Reject(
          BadInput("%s: a quotation mark here seems to swallow the next rows. If such marks are "
                   "plain text, give --no-quotes.",
                   where()));
    }
    if (row.size() < columns_ || !std::ranges::all_of(std::span(row).subspan(columns_), IsBlank)) {
      return documents_.Reject(BadInput(
          "%s: the row has %d fields, but the first has %d. Quote fields that hold the separator, "
          "or name another with --separator.",
          where(), row.size(), columns_));
    }
    RETURN_IF_ERROR(documents_.AddLines(row[column_]));
    documents_.EndRecord();
    return absl::OkStatus();
  }

 private:
  absl::Status ChooseColumn(const Row& first) {
    const std::string& wanted = documents_.options().text_field;
    columns_ = first.size();
    const bool is_lone_name = wanted.empty() && columns_ == 1 && IsName(first[0]);
    if (is_lone_name || HasTextColumn(first, documents_.options())) {
      ASSIGN_OR_RETURN(column_, ChooseTextField(first, wanted));
      header_ = first;
      documents_.field = first[column_];
      while (columns_ > column_ + 1 && IsBlank(first[columns_ - 1])) --columns_;
      return absl::OkStatus();
    }
    if (size_t number = 0; absl::SimpleAtoi(wanted, &number) && number >= 1 && number <= columns_) {
      column_ = number - 1;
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
  Row header_;
  size_t columns_ = 0;
  size_t column_ = 0;
};

}  // namespace

Dialect RecogniseDialect(const LineReader::Head& head, const ReadOptions& options, char usual) {
  std::span lines(std::ranges::find_if_not(head.lines, IsBlank), head.lines.end());
  if (!head.is_all && !lines.empty()) lines = lines.first(std::max<size_t>(1, lines.size() - 1));
  if (lines.empty()) return {.separator = usual};
  std::string candidates = absl::StrCat(std::string(1, usual), "\t,;|");
  const bool named = NamesSeparator(lines[0]) && lines.size() > 1;
  if (named) candidates = std::exchange(lines, lines.subspan(1))[0].substr(4);
  if (options.separator != 0) candidates = options.separator;

  const auto merit = [&](char separator) {
    const Row header = ParseLine(lines[0], separator);
    return std::pair(HasTextColumn(header, options), header.size());
  };
  Dialect dialect{.separator = std::ranges::max(candidates, {}, merit),
                  .quotes = !options.no_quotes};
  const auto [has_text_column, columns] = merit(dialect.separator);
  if (columns == 1 && (has_text_column || IsName(lines[0]))) dialect.separator = kNoSeparator;
  // Some programs quote in TSV as in CSV, and some never do.
  if ((dialect.separator == '\t' || (columns == 1 && usual == '\t')) &&
      !ParseEvenly(lines, dialect) && ParseEvenly(lines, {dialect.separator, /*quotes=*/false})) {
    dialect.quotes = false;
  }

  // Prose can start "Text, ...", and can be indented by tabs.
  const std::vector<Row> rows = ParseEvenly(lines, dialect).value_or(std::vector<Row>());
  const auto starts_with_text = [](const Row& row) { return !row[0].empty(); };
  const Row header = ParseLine(lines[0], dialect.separator);
  const auto spaces = [](const std::string& name) { return std::ranges::count(name, ' '); };
  const auto most_spaces = spaces(std::ranges::max(header, {}, spaces));
  const bool has_quotes = std::ranges::any_of(lines, [&](const std::string& line) {
    return line.ends_with('"') &&
           (line.starts_with('"') || absl::StrContains(line, std::string{dialect.separator, '"'}));
  });
  const bool is_headed =
      has_text_column && (most_spaces == 0 || (most_spaces < 3 && rows.size() > 1));
  const bool is_even =
      rows.size() > 2 &&
      (most_spaces == 0 || (most_spaces < 3 && has_quotes) || dialect.separator == '\t') &&
      std::ranges::all_of(std::span(rows).subspan(1), starts_with_text);
  dialect.is_evident =
      named || (columns > 1 ? is_headed || is_even : is_headed && has_quotes && rows.size() > 2);
  return dialect;
}

absl::Status ReadTable(Dialect dialect, LineReader& lines, Documents& documents) {
  TableParser table(lines, documents);
  RowParser parser(dialect);
  absl::Status bytes;
  int64_t first_line = 0;
  while (true) {
    ASSIGN_OR_RETURN(const bool more, lines.Next());
    if (!more) break;
    if (lines.number() == 1 && NamesSeparator(lines.text())) continue;
    if (parser.bytes == 0) first_line = lines.number();
    bytes.Update(lines.CheckBytes());
    const bool whole = parser.Feed(lines.text(), lines.ends_line());
    if (parser.bytes > kLargestRecord) return TooLarge(absl::StrCat(lines.name(), ":", first_line));
    if (parser.row.size() > kMostColumns) {
      return BadInput(
          "%s: a row of more than %d fields, which is the limit. If this is no table, give "
          "--format.",
          lines.where(), kMostColumns);
    }
    if (!whole) continue;
    const int64_t bad_before = documents.bad_records();
    RETURN_IF_ERROR(bytes.ok() ? table.TakeRow(parser, first_line) : documents.Reject(bytes));
    if (documents.bad_records() > bad_before && lines.number() > first_line) {
      documents.CountDropped("further_lines_of_bad_rows", lines.number() - first_line);
    }
    parser = RowParser(dialect);
    bytes = absl::OkStatus();
  }
  if (parser.bytes == 0) return absl::OkStatus();
  return BadInput(
      "%s:%d: a quotation mark opens here and never closes. The file may be cut short. If such "
      "marks are plain text, give --no-quotes.",
      lines.name(), first_line);
}

}  // namespace drover
