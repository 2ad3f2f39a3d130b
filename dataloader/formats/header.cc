#include "dataloader/formats/header.h"

#include <algorithm>
#include <array>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "dataloader/formats/numbers.h"

namespace drover {
namespace {

constexpr size_t kMaxRowsAboveHeader = 50;
constexpr size_t kRowsToExamine = 2 * kMaxRowsAboveHeader;

// One of the first rows of a table that is not blank.
struct TopRow {
  Row fields;
  size_t line = 0;     // The index of its first line.
  int64_t filled = 0;  // The number of its fields that are not blank.
  bool precedes_blank_row = false;
};

using TopRows = std::vector<TopRow>;

TopRows ParseTopRows(std::span<const std::string> lines, Dialect dialect) {
  TopRows rows;
  RowParser parser(dialect);
  for (size_t i = 0, first = 0; i < lines.size() && rows.size() < kRowsToExamine; ++i) {
    if (!parser.Feed(lines[i], /*ends_line=*/true)) continue;
    const int64_t filled = std::ssize(parser.row) - std::ranges::count_if(parser.row, IsBlank);
    if (filled > 0) {
      rows.push_back({std::move(parser.row), first, filled});
    } else if (!rows.empty()) {
      rows.back().precedes_blank_row = true;
    }
    parser = RowParser(parser.dialect());
    first = i + 1;
  }
  return rows;
}

bool IsCommentRow(const TopRow& row) { return row.fields[0].starts_with('#'); }

bool HasOnlyColumnNames(const TopRow& row) {
  return std::ranges::all_of(
      row.fields, [](const std::string& name) { return IsBlank(name) || CouldBeColumnName(name); });
}

// Whether there are rows below rows[i], and three quarters of them have as many fields as it has.
bool FitsRowsBelow(const TopRows& rows, size_t i) {
  const std::span below = std::span(rows).subspan(i + 1);
  const auto fits = [&](const TopRow& row) { return row.fields.size() == rows[i].fields.size(); };
  return !below.empty() && 4 * std::ranges::count_if(below, fits) >= 3 * std::ssize(below);
}

// Whether a field of rows[i] comes again further down its column, as a class does and a column's
// name does not. A copy of the whole row does not count.
bool RecursBelow(const TopRows& rows, size_t i) {
  const Row& names = rows[i].fields;
  for (const TopRow& row : std::span(rows).subspan(i + 1)) {
    if (row.fields == names) continue;
    for (size_t column = 0; column < std::min(names.size(), row.fields.size()); ++column) {
      if (!IsBlank(names[column]) && row.fields[column] == names[column]) return true;
    }
  }
  return false;
}

// Whether rows[i], which has `known` of the names that the reader looks for, is a header below a
// title, notes or a row of group names. It could instead be data that has such words by chance.
bool IsLowerHeader(const TopRows& rows, size_t i, int64_t known) {
  const TopRow& header = rows[i];
  if (!HasOnlyColumnNames(header) || !FitsRowsBelow(rows, i)) return false;
  int like_data = 0;  // The rows above that have the shape of the table's own rows.
  for (const TopRow& row : std::span(rows).first(i)) {
    const bool has_other_shape =
        row.filled < header.filled || row.fields.size() != header.fields.size();
    if (IsCommentRow(row) || row.fields[0].ends_with(':')) continue;
    if (header.filled > 1 && has_other_shape) continue;
    if (known < 2 && !HasOnlyColumnNames(row)) return false;
    ++like_data;
  }
  if (known >= 2 && like_data == 0) return true;
  // Two known names seldom come by chance, so they outweigh more rows above than one does.
  const int max_like_data = known >= 2 ? 5 : 1;
  return like_data <= max_like_data && !RecursBelow(rows, i);
}

// Returns the line of the first row below any title, in a table whose column names are unknown.
// Returns nullopt if `rows` are not a table of several columns.
std::optional<size_t> SkipTitle(const TopRows& rows) {
  for (size_t i = 0; i + 2 < rows.size() && i <= kMaxRowsAboveHeader; ++i) {
    const TopRow& row = rows[i];
    const bool fits = row.fields.size() > 1 && FitsRowsBelow(rows, i);
    if (fits && (row.filled > 1 || !row.precedes_blank_row)) return row.line;
    if (row.filled > 1 && !IsCommentRow(row)) break;
    if (absl::StrContains(row.fields[0], '\t')) break;  // The separator is a tab.
  }
  return std::nullopt;
}

// Whether `field`, directly below the column name `name`, is a unit, a type or a longer name.
bool DescribesColumn(std::string_view field, std::string_view name) {
  constexpr std::array kTypeNames = {"str",   "string",  "object", "int",    "int64",  "integer",
                                     "float", "float64", "double", "number", "numeric"};
  const std::string lower = absl::AsciiStrToLower(field);
  return std::ranges::count(kTypeNames, lower) > 0 ||
         (field.starts_with('(') && field.ends_with(')')) ||
         (name.size() > 2 && absl::StrContainsIgnoreCase(field, name));
}

// Whether `column` has a number in each row below the first two, and there are at least three.
bool HasOnlyNumbersBelow(const TopRows& rows, size_t column) {
  return rows.size() >= 5 && std::all_of(rows.begin() + 2, rows.end(), [&](const TopRow& row) {
           return column < row.fields.size() && ParseNumber(row.fields[column]).has_value();
         });
}

// Whether each field of rows[1] describes its column, and so is no data.
bool HasSecondHeader(const TopRows& rows, const ColumnNameTest& is_column_name) {
  if (rows.size() < 3 || rows[0].filled < 2 || rows[1].fields.size() != rows[0].fields.size() ||
      !HasOnlyColumnNames(rows[1]) || RecursBelow(rows, 1)) {
    return false;
  }
  for (size_t column = 0; column < rows[1].fields.size(); ++column) {
    const std::string_view name = absl::StripAsciiWhitespace(rows[0].fields[column]);
    const std::string_view field = absl::StripAsciiWhitespace(rows[1].fields[column]);
    const bool is_description = DescribesColumn(field, name) && column < rows[2].fields.size() &&
                                !DescribesColumn(rows[2].fields[column], name);
    if (!field.empty() && !is_column_name(field) && !is_description &&
        !HasOnlyNumbersBelow(rows, column)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool CouldBeColumnName(std::string_view field) {
  field = absl::StripAsciiWhitespace(field);
  return !field.empty() && field.size() <= 64 && std::ranges::count(field, ' ') < 4 &&
         field.find_first_of("\t\n") == std::string_view::npos &&
         !absl::StrContains(".!?", field.back()) && !ParseNumber(field);
}

size_t FindTableStart(std::span<const std::string> lines, std::string_view separators, bool quotes,
                      const ColumnNameTest& is_column_name) {
  const std::span top = lines.first(std::min(lines.size(), 2 * kRowsToExamine));
  // Most prose has no line that could be a header, and so need not be parsed.
  const auto ends_sentence = [](const std::string& line) {
    return line.empty() || absl::StrContains(".!?", line.back());
  };
  if (std::ranges::all_of(top, ends_sentence)) return 0;
  // The header has the most known names. Of two rows with equally many, one that has several fields
  // wins, and then the earlier one.
  std::tuple<int64_t, bool, int64_t> best;
  std::optional<size_t> below_title;
  for (const char separator : separators) {
    const auto has_separator = [&](auto& line) { return absl::StrContains(line, separator); };
    if (separator != separators[0] && std::ranges::none_of(top, has_separator)) continue;
    const TopRows rows = ParseTopRows(lines, {.separator = separator, .quotes = quotes});
    for (size_t i = 0; i < rows.size() && i <= kMaxRowsAboveHeader; ++i) {
      const int64_t known = std::ranges::count_if(rows[i].fields, is_column_name);
      if (known == 0 || (i > 0 && !IsLowerHeader(rows, i, known))) continue;
      best = std::max(best, {known, rows[i].filled > 1, -static_cast<int64_t>(rows[i].line)});
    }
    // A comma with a space after it is more likely the text of a table with one column.
    const std::optional<size_t> line = SkipTitle(rows);
    if (line && !(separator == ',' && rows[0].fields.size() == 1 && !rows[0].precedes_blank_row &&
                  !IsCommentRow(rows[0]) && absl::StrContains(lines[*line], ", "))) {
      below_title = std::min(*line, below_title.value_or(*line));
    }
  }
  const auto [known, has_several_fields, negated_line] = best;
  return known > 0 ? static_cast<size_t>(-negated_line) : below_title.value_or(0);
}

size_t CountExtraHeaderRows(std::span<const std::string> lines, Dialect dialect,
                            const ColumnNameTest& is_column_name) {
  const TopRows rows = ParseTopRows(lines, dialect);
  // Qualtrics writes a row of questions, and then a row of ids.
  for (size_t i = 1; i <= 2 && i < rows.size(); ++i) {
    if (rows[i].fields.back().starts_with(R"({"ImportId":)")) return i;
  }
  return HasSecondHeader(rows, is_column_name) ? 1 : 0;
}

}  // namespace drover
