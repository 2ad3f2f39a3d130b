#include "dataloader/formats/wikitext.h"

#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Returns whether `line` is a title or the heading of a section, such as `= = History = =`.
bool IsWikiTextHeading(std::string_view line) {
  return line.size() > 4 && line.starts_with("= ") && line.ends_with(" =");
}

}  // namespace

bool IsWikiTextTitle(std::string_view line) { return IsWikiTextHeading(line) && line[2] != '='; }

// Every line of WikiText starts with a space, unless a user has trimmed the lines.
bool CouldStartWikiText(std::string_view row) {
  return row.starts_with(' ') || IsWikiTextTitle(Trim(row));
}

bool AreWikiTextRows(std::span<const std::string> rows) {
  int lines = 0;
  int indented = 0;
  int headings = 0;
  bool starts_with_title = false;
  for (const std::string& row : rows) {
    const std::string_view line = Trim(row);
    if (line.empty()) continue;
    if (line.find('\n') != std::string_view::npos) return false;
    if (++lines == 1) starts_with_title = IsWikiTextTitle(line);
    indented += row.starts_with(' ') ? 1 : 0;
    headings += IsWikiTextHeading(line) ? 1 : 0;
  }
  return indented == lines ? headings > 0 : starts_with_title && headings > 1;
}

}  // namespace drover
