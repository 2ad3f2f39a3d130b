#include "dataloader/formats/conll.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// The columns of CoNLL-U, the format of the Universal Dependencies.
const Row& ConlluColumns() {
  static const Row columns = {"id",    "tokens", "lemma",  "upos", "xpos",
                              "feats", "head",   "deprel", "deps", "misc"};
  return columns;
}

// The separator of a file whose fields have any number of spaces between them.
constexpr char kSpaces = ' ';
constexpr size_t kMaxLinesAboveHeader = 50;

bool IsWholeNumber(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, absl::ascii_isdigit);
}

Dialect DialectOf(const TextFile& file, const ReadOptions& options) {
  if (options.separator != 0 || file.extension() == ".csv") {
    const char separator = DetectDialect(file.head(), options, ',').separator;
    return {.separator = separator, .quotes = separator != '\t' && !options.no_quotes};
  }
  const auto has_tab = [](const std::string& line) { return absl::StrContains(Trim(line), '\t'); };
  const auto& lines = file.head().lines;
  const bool uses_tabs = 2 * std::ranges::count_if(lines, has_tab) >=
                         std::ssize(lines) - std::ranges::count_if(lines, IsBlank);
  return {.separator = uses_tabs ? '\t' : kSpaces, .quotes = false};
}

// Returns the fields of a line, without blank ones at its end.
Row Split(std::string_view line, const Dialect& dialect) {
  if (dialect.separator == kSpaces) {
    return absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  }
  RowParser parser(dialect);
  parser.Feed(line, /*ends_line=*/true);
  Row row = std::move(parser.row);
  for (std::string& field : row) {
    absl::StripAsciiWhitespace(&field);
    // Spreadsheets quote these two words even between tabs.
    if (!dialect.quotes && (field == R"("""")" || field == R"(",")")) field = field.substr(1, 1);
  }
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

// Whether `line` is a comment, which a line that tags the word "#" is not.
bool IsComment(std::string_view line, const Row& row, size_t columns) {
  return line.starts_with('#') && (row.size() != columns || absl::StrContains(line, " = "));
}

// What the first lines of a file show about its columns.
struct Layout {
  Dialect dialect;
  Row names;
  int64_t header_line = 0;  // 0 if there is no header.
  // A column whose value changes, or is filled in, where a sentence starts.
  std::optional<size_t> sentence_column;
};

// Whether a column's name is like sentence_id or "Sentence #".
bool NamesSentenceId(std::string_view name) {
  return absl::StartsWithIgnoreCase(name, "sent") &&
         (absl::EndsWithIgnoreCase(name, "id") || name.ends_with('#'));
}

// Whether `row` is the header of a table with a word in each row, and its sentence's id.
bool NamesWordsAndSentences(const Row& row) {
  return std::ranges::any_of(row, NamesSentenceId) && std::ranges::any_of(row, [](auto& name) {
           return absl::StartsWithIgnoreCase(name, "word") ||
                  absl::StartsWithIgnoreCase(name, "token");
         });
}

// Whether the last of `rows` is a header. A word and its lemma may both be usual names for columns,
// so the names must differ, and the row must neither be numbered nor follow several of its width.
bool EndsWithHeader(std::span<const Row> rows, const RecordHandler& handler) {
  const Row& last = rows.back();
  std::set<std::string> names;
  for (const std::string& field : last) {
    if (handler.is_column_name(field) || NamesSentenceId(field))
      names.insert(absl::AsciiStrToLower(field));
  }
  const auto is_alike = [&](const Row& row) { return row.size() == last.size(); };
  return names.size() >= 2 && !IsWholeNumber(last[0]) && std::ranges::count_if(rows, is_alike) <= 2;
}

// Looks for a header above the first words.
void FindHeader(const std::vector<Row>& rows, const RecordHandler& handler, Layout& layout) {
  for (size_t i = 0; i < std::min(rows.size(), kMaxLinesAboveHeader); ++i) {
    if (!EndsWithHeader(std::span(rows).first(i + 1), handler)) continue;
    if (!handler.is_header(rows[i])) return;
    layout.names = rows[i];
    layout.header_line = static_cast<int64_t>(i) + 1;
    for (size_t column = 0; column < rows[i].size(); ++column) {
      const std::string& name = rows[i][column];
      const bool names_sentence =
          NamesSentenceId(name) || (absl::StartsWithIgnoreCase(name, "sent") && rows[i].size() > 2);
      if (names_sentence || (!layout.sentence_column && absl::StartsWithIgnoreCase(name, "doc") &&
                             rows[i].size() > 2)) {
        layout.sentence_column = column;
      }
    }
    return;
  }
}

Layout DetectLayout(const TextFile& file, const ReadOptions& options,
                    const RecordHandler& handler) {
  Layout layout{.dialect = DialectOf(file, options)};
  std::vector<Row> rows;
  for (const std::string& line : file.head().lines) rows.push_back(Split(line, layout.dialect));
  FindHeader(rows, handler, layout);
  if (layout.header_line > 0) return layout;

  std::erase_if(rows, [](const Row& row) { return row.empty() || row[0].starts_with('#'); });
  std::map<size_t, int> rows_by_width = {{1, 0}};
  for (const Row& row : rows) ++rows_by_width[row.size()];
  const size_t width =
      std::ranges::max_element(rows_by_width, {}, [](auto& entry) { return entry.second; })->first;
  // CoNLL-U also has numbers such as 1-2 and 1.1.
  const auto is_numbered = [](const Row& row) {
    return !row[0].empty() && absl::ascii_isdigit(row[0][0]) &&
           row[0].find_first_not_of("0123456789-.") == std::string::npos;
  };
  const bool counts_words =
      width > 2 && 10 * std::ranges::count_if(rows, is_numbered) > 8 * std::ssize(rows);
  for (size_t i = 0; i < width; ++i) layout.names.push_back(std::to_string(i + 1));
  const auto name = [&](size_t column, const std::string& as) {
    if (std::ranges::count(handler.numbered_columns, layout.names[column]) == 0) {
      layout.names[column] = as;
    }
  };
  if (counts_words && width == ConlluColumns().size()) {
    for (size_t i = 0; i < width; ++i) name(i, ConlluColumns()[i]);
    return layout;
  }
  name(counts_words ? 1 : 0, "tokens");
  if (width > 1) name(width - 1, "tags");
  return layout;
}

// Gathers lines into sentences.
class SentenceReader {
 public:
  SentenceReader(Layout layout, LineReader& lines, Rejections& rejections,
                 const RecordHandler& handler)
      : layout_(std::move(layout)), lines_(lines), rejections_(rejections), handler_(handler) {}

  absl::Status Read() {
    RETURN_IF_ERROR(lines_.ForEach([this] { return TakeLine(); }));
    return EndSentence();
  }

 private:
  absl::Status TakeLine() {
    const std::string_view line = lines_.text();
    if (lines_.number() <= layout_.header_line) return absl::OkStatus();
    bytes_ += line.size();
    if (!lines_.ends_line() || bytes_ > kMaxRecordBytes) return TooLarge(lines_.where());
    const size_t columns = layout_.names.size();
    Row row = Split(line, layout_.dialect);
    if (row.empty() || row[0] == "-DOCSTART-") return EndSentence();
    if (rows_.empty() && IsComment(line, row, columns)) return absl::OkStatus();
    // CoNLL-U has extra lines, such as 1-2 and 1.1, for contractions and for words left unsaid.
    if (layout_.names[0] == "id" && columns == ConlluColumns().size() && !IsWholeNumber(row[0])) {
      return absl::OkStatus();
    }
    if (const auto column = layout_.sentence_column; column && *column < row.size()) {
      const std::string& id = row[*column];
      if (!id.empty() && std::exchange(sentence_id_, id) != id) RETURN_IF_ERROR(EndSentence());
    }
    if (rows_.empty()) first_line_ = lines_.number();
    problem_.Update(lines_.CheckBytes());
    if (row.size() != columns) {
      problem_.Update(BadInput(
          "%s: the line has %d fields, where the others have %d. Give each word its own line, with "
          "its tag.",
          lines_.where(), row.size(), columns));
    }
    rows_.push_back(std::move(row));
    return absl::OkStatus();
  }

  absl::Status EndSentence() {
    std::vector<Row> rows = std::exchange(rows_, {});
    bytes_ = 0;
    if (!problem_.ok()) return rejections_.Reject(std::exchange(problem_, absl::OkStatus()));
    if (rows.empty()) return absl::OkStatus();
    Record record{.fields = Json::object(), .file = lines_.name(), .line = first_line_};
    for (size_t column = 0; column < layout_.names.size(); ++column) {
      Json& values = record.fields[layout_.names[column]] = Json::array();
      for (Row& row : rows) values.push_back(std::move(row[column]));
      if (column == layout_.sentence_column) values = Json(values[0]);
    }
    return handler_.take(record);
  }

  const Layout layout_;
  LineReader& lines_;
  Rejections& rejections_;
  const RecordHandler& handler_;

  // These describe the sentence so far.
  std::vector<Row> rows_;
  int64_t first_line_ = 0;
  size_t bytes_ = 0;
  std::string sentence_id_;
  absl::Status problem_;
};

}  // namespace

bool IsConll(const TextFile& file, const ReadOptions& options, bool has_tags) {
  const Format format = file.format();
  if (format == Format::kConll) return true;
  if (IsColumnar(format) || format == Format::kJson || format == Format::kJsonl) return false;
  const std::string& extension = file.extension();
  if (extension.starts_with(".conll") || extension == ".iob" || extension == ".bio") return true;
  const Dialect dialect = DialectOf(file, options);
  int64_t rows = 0;
  int64_t with_lists = 0;
  int64_t with_entity_tag = 0;
  bool has_sentence_ids = false;
  for (const std::string& line : file.head().lines) {
    const Row row = Split(line, dialect);
    if (row.empty() || line.starts_with("# ")) continue;
    if (++rows == 1) has_sentence_ids = NamesWordsAndSentences(row);
    const std::string& last = row.back();
    with_lists += absl::StrContains(last, ' ') || absl::StrContains(line, "['") ? 1 : 0;
    with_lists += last.starts_with('[') && last.size() > 2 ? 1 : 0;
    const bool is_tag = last == "O" || (last.find('-') == 1 && absl::StrContains("BIES", last[0]));
    with_entity_tag += row.size() > 1 && is_tag && !absl::StrContains(last, ' ') ? 1 : 0;
  }
  return has_tags || has_sentence_ids ? 4 * with_lists < rows : 10 * with_entity_tag > 7 * rows;
}

absl::Status ReadConll(TextFile& file, Rejections& rejections, const RecordHandler& handler) {
  return SentenceReader(DetectLayout(file, rejections.options(), handler), file.lines(), rejections,
                        handler)
      .Read();
}

}  // namespace drover
