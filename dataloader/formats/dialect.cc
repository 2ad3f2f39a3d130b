#include "dataloader/formats/dialect.h"

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "dataloader/formats/numbers.h"
#include "dataloader/formats/text_field.h"
#include "dataloader/text/sentences.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The separator for a table of one column. No line holds this character, so no line is split.
constexpr char kNoSeparator = '\n';

constexpr size_t kMaxTitleLineBytes = 200;
// Several sentences above a table are its notes only if the table is this many times as long.
constexpr size_t kMinTableToProseRatio = 10;

// Parses `lines` in `dialect` and returns the rows, or nullopt if the quoting is broken or the rows
// differ in their number of fields.
std::optional<std::vector<Row>> ParseEvenly(std::span<const std::string> lines, Dialect dialect) {
  std::vector<Row> rows;
  RowParser parser(dialect);
  for (const std::string& line : lines) {
    if (!parser.Feed(line, /*ends_line=*/true)) continue;
    if (parser.has_stray_quote || parser.HasSwallowedRows()) return std::nullopt;
    if (!IsBlankRow(parser.row)) rows.push_back(std::move(parser.row));
    if (!rows.empty() && rows.back().size() != rows[0].size()) return std::nullopt;
    parser = RowParser(parser.dialect());
  }
  // A tab in the last, unfinished field suggests that an unclosed quotation mark has taken in later
  // rows.
  if (parser.row.back().find('\t') != std::string::npos) return std::nullopt;
  return rows;
}

Row ParseLine(std::string_view line, char separator) {
  RowParser parser({.separator = separator});
  parser.Feed(line, /*ends_line=*/true);
  return parser.row;
}

// Returns the kind of escape that `lines` show, which may be kUnknown.
Escape EscapeIn(std::span<const std::string> lines, Dialect dialect) {
  const auto may_show = [](const std::string& line) {
    return absl::StrContains(line, '\\') || absl::StrContains(line, "\"\"");
  };
  if (std::ranges::none_of(lines, may_show)) return Escape::kUnknown;
  RowParser parser(dialect);
  for (const std::string& line : lines) {
    if (parser.dialect().escape != Escape::kUnknown) break;
    if (parser.Feed(line, /*ends_line=*/true)) parser = RowParser(parser.dialect());
  }
  return parser.dialect().escape;
}

// Returns whether the lines `above` a `table` of `rows` rows are few and short enough for its title
// and notes. Otherwise the file is prose that ends with a table.
bool CouldBeTitle(std::span<const std::string> above, std::span<const std::string> table,
                  size_t rows) {
  size_t lines = 0;
  size_t sentences = 0;
  size_t bytes = 0;
  for (const std::string& line : above) {
    if (IsBlank(line)) continue;
    if (++lines == rows || line.size() > kMaxTitleLineBytes) return false;
    if (line.starts_with('#') || !EndsSentence(Trim(line))) continue;
    sentences += SplitSentences(line).size();
    bytes += line.size();
  }
  size_t table_bytes = 0;
  for (const std::string& line : table) table_bytes += line.size();
  return sentences <= 1 || kMinTableToProseRatio * bytes < table_bytes;
}

}  // namespace

bool HasTextColumn(const Row& header, const ReadOptions& options) {
  return std::ranges::any_of(header,
                             [&](auto& name) { return NamesText(name, options.text_field); });
}

bool IsPlainName(std::string_view field) {
  return std::ranges::all_of(field, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

Dialect DetectDialect(const LineReader::Head& head, const ReadOptions& options, char usual,
                      ColumnNameTest is_column_name) {
  std::span lines(std::ranges::find_if_not(head.lines, IsBlank), head.lines.end());
  if (!head.is_all && !lines.empty()) lines = lines.first(std::max<size_t>(1, lines.size() - 1));
  if (lines.empty()) return {.separator = usual};
  std::string candidates = usual == '\t' ? "\t,;|" : ",\t;|";
  const bool named = NamesSeparator(lines[0]) && lines.size() > 1;
  if (named) {
    candidates = lines[0].back();
    lines = lines.subspan(1);
  }
  if (options.separator != 0) candidates = options.separator;

  if (!is_column_name) {
    is_column_name = [&](std::string_view name) {
      return NamesText(name, ParseNumber(options.text_field) ? "" : options.text_field);
    };
  }
  const std::span title =
      lines.first(FindTableStart(lines, candidates, !options.no_quotes, is_column_name));
  lines = lines.subspan(title.size());

  const auto score = [&](char separator) {
    const Row header = ParseLine(lines[0], separator);
    // Prose holds commas far more often than tabs, so an equal number of tabs in every row counts
    // for more than the number of columns.
    const bool tabbed = separator == '\t' && header.size() > 1 && !header[0].empty() &&
                        ParseEvenly(lines, {separator, /*quotes=*/false});
    // Semicolons usually go with decimal commas, which must not be taken for the separator.
    const auto is_number = [](const std::string& field) { return ParseNumber(field).has_value(); };
    const bool has_semicolons = separator == ';' && header.size() > 1 &&
                                std::ranges::any_of(header, is_number) &&
                                ParseEvenly(lines, {separator});
    return std::tuple(HasTextColumn(header, options), tabbed || has_semicolons, header.size());
  };
  Dialect dialect{.separator = std::ranges::max(candidates, {}, score),
                  .quotes = !options.no_quotes,
                  .first_line = 1 + (lines.data() - head.lines.data())};
  const auto [has_text_column, is_favoured, columns] = score(dialect.separator);
  if (columns == 1 && (has_text_column || IsPlainName(lines[0]))) dialect.separator = kNoSeparator;
  // Some programs quote TSV as they do CSV, and others never quote. Assume no quoting if only that
  // gives all rows the same number of fields.
  if ((dialect.separator == '\t' || (columns == 1 && usual == '\t')) &&
      !ParseEvenly(lines, dialect) && ParseEvenly(lines, {dialect.separator, /*quotes=*/false})) {
    dialect.quotes = false;
  }
  dialect.escape = EscapeIn(lines, dialect);

  // Decide whether the file is evidently a table. A separator is not enough, because prose can
  // start "Text, ..." and can be indented by tabs.
  const std::vector<Row> rows = ParseEvenly(lines, dialect).value_or(std::vector<Row>());
  const auto starts_with_text = [](const Row& row) { return !row[0].empty(); };
  const Row header = ParseLine(lines[0], dialect.separator);
  if (std::ranges::any_of(header, CouldBeColumnName)) {
    dialect.extra_header_rows = CountExtraHeaderRows(lines, dialect, is_column_name);
  }
  const auto spaces = [](const std::string& name) { return std::ranges::count(name, ' '); };
  const auto max_spaces = spaces(std::ranges::max(header, {}, spaces));
  const bool has_quotes = std::ranges::any_of(lines, [&](const std::string& line) {
    return line.ends_with('"') &&
           (line.starts_with('"') || absl::StrContains(line, std::string{dialect.separator, '"'}));
  });
  const bool is_headed =
      has_text_column && (max_spaces == 0 || (max_spaces < 3 && rows.size() > 1));
  const bool is_even =
      rows.size() > 2 &&
      (max_spaces == 0 || (max_spaces < 3 && has_quotes) || dialect.separator == '\t') &&
      std::ranges::all_of(std::span(rows).subspan(1), starts_with_text);
  dialect.is_evident =
      named || (columns > 1 ? is_headed || is_even : is_headed && has_quotes && rows.size() > 2);
  if (!named && !title.empty()) {
    dialect.is_evident &= columns > 1 && rows.size() > 2 && CouldBeTitle(title, lines, rows.size());
  }
  return dialect;
}

}  // namespace drover
