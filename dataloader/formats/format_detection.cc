#include "dataloader/formats/format_detection.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "dataloader/formats/dialect.h"
#include "dataloader/formats/end_of_text.h"
#include "dataloader/formats/prose.h"
#include "dataloader/formats/wet.h"
#include "dataloader/formats/wikitext.h"
#include "dataloader/text/sentences.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// A file's first lines, each without surrounding whitespace, and without blank lines at either end.
using Lines = std::vector<std::string_view>;

Lines Trimmed(const LineReader::Head& head) {
  Lines lines;
  for (const std::string& line : head.lines) {
    const std::string_view text = Trim(line);
    if (!text.empty() || !lines.empty()) lines.push_back(text);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

// Returns kJson or kJsonl if the lines or the extension indicate one of them.
std::optional<Format> DetectJson(const Lines& lines, std::string_view extension) {
  const bool named = extension == ".json" || extension == ".jsonl" || extension == ".ndjson";
  const std::string_view first = lines[0];
  const auto second = std::ranges::find_if(lines.begin() + 1, lines.end(), std::ranges::size);
  const std::string_view next = second == lines.end() ? "" : *second;
  const std::string_view inside =
      first.size() > 1 ? absl::StripLeadingAsciiWhitespace(first.substr(1)) : next;
  if (first.starts_with("[")) {
    const bool strings = inside.starts_with("\"") &&
                         (inside.ends_with("\",") || absl::StrContains(inside, "\", \"") ||
                          absl::StrContains(inside, "\",\""));
    if (named || inside.starts_with("{") || strings) return Format::kJson;
  } else if (first.starts_with("{") && (named || inside.starts_with("\""))) {
    if (extension == ".json" && first.ends_with("[")) return Format::kJson;
    return first.ends_with("}") || next.empty() || next.starts_with("{") ? Format::kJsonl
                                                                         : Format::kJson;
  }
  return named ? std::optional(Format::kJsonl) : std::nullopt;
}

// Returns whether the text is hard-wrapped: most lines run to one margin and stop in mid-sentence,
// and some sentences end inside a line.
bool IsWrapped(const Lines& lines) {
  std::vector<int64_t> widths;
  int64_t unfinished = 0;
  int64_t with_stop_inside = 0;
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (lines[i].empty() || lines[i + 1].empty()) continue;
    widths.push_back(CountCharacters(lines[i]));
    unfinished += EndsSentence(lines[i]) ? 0 : 1;
    with_stop_inside += SplitSentences(lines[i]).size() > 1 ? 1 : 0;
  }
  const int64_t count = std::ssize(widths);
  if (count < 4) return false;
  std::ranges::sort(widths);
  const int64_t margin = widths[count * 9 / 10];
  return margin >= 20 && margin <= 160 && 10 * widths[count / 3] >= 7 * margin &&
         2 * unfinished > count && 20 * with_stop_inside > count;
}

// Decides whether each line of prose that is not hard-wrapped is a sentence, a paragraph or a
// document.
Format ClassifyLines(const Lines& lines) {
  int64_t with_text = 0;
  int64_t with_several_sentences = 0;
  int64_t gaps = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i].empty()) continue;
    ++with_text;
    with_several_sentences += SplitSentences(lines[i]).size() > 1 ? 1 : 0;
    gaps += i > 0 && lines[i - 1].empty() ? 1 : 0;
  }
  if (with_text >= 100 && 20 * with_several_sentences < with_text) return Format::kSentences;
  const bool documents =
      gaps == 0 ? 4 * with_several_sentences > 3 * with_text
                : 100 * gaps < with_text && 10 * with_several_sentences > 9 * with_text;
  return documents ? Format::kDocuments : Format::kParagraphs;
}

// Counts the markers in `line` that FindDocumentSeparator takes for mentions only because the text
// lacks full stops or capitals: one that ends the line, or in a line without capitals, each that
// follows a space.
int64_t CountUnclearMarkers(std::string_view line) {
  for (std::string_view rest = line; !rest.empty();) {
    if (IsUppercase(PopCharacter(rest))) return line.ends_with(kEndOfTextMarker) ? 1 : 0;
  }
  const std::vector<std::string_view> texts = absl::StrSplit(line, kEndOfTextMarker);
  return std::count_if(texts.begin(), texts.end() - 1,
                       [](std::string_view text) { return text.empty() || text.ends_with(' '); });
}

// Returns whether <|endoftext|> is what separates the documents of lines that otherwise look like
// `format`. A text may also show the marker once or twice, as an article about GPT-2 does.
bool HasEndOfTextMarkers(const Lines& lines, Format format) {
  constexpr int64_t kMaxParagraphs = 200;  // The most that a document has, on average.
  int64_t separators = 0;
  int64_t mentions = 0;
  int64_t unclear = 0;
  int64_t gaps = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    gaps += i > 0 && !lines[i].empty() && lines[i - 1].empty() ? 1 : 0;
    if (!absl::StrContains(lines[i], kEndOfTextMarker)) continue;
    const bool is_mention = FindDocumentSeparator(lines[i]) == std::string_view::npos;
    ++(is_mention ? mentions : separators);
    unclear += is_mention ? CountUnclearMarkers(lines[i]) : 0;
  }
  // Unclear markers are separators if they recur, and are most of the supposed mentions.
  if (unclear > 2 && 2 * unclear > mentions && gaps <= kMaxParagraphs * unclear) return true;
  // Every format of prose ends a document at a separator, so lines of one sentence can stay so.
  if (format == Format::kSentences && gaps <= separators) return false;
  return separators > mentions / 3 && gaps <= kMaxParagraphs * separators;
}

}  // namespace

Format DetectFormat(const LineReader::Head& head, const ReadOptions& options,
                    std::string_view extension) {
  const Lines lines = Trimmed(head);
  if (lines.empty()) return head.is_all ? Format::kAuto : Format::kParagraphs;
  if (OpensWikiDocument(lines[0])) return Format::kWikiExtractor;
  if (OpensWarcRecord(lines[0])) return Format::kWet;
  if (const std::optional<Format> json = DetectJson(lines, extension)) return *json;
  if (IsWikiTextTitle(lines[0])) return Format::kWikiText;
  const Dialect dialect = DetectDialect(head, options, extension == ".tsv" ? '\t' : ',');
  if (dialect.is_evident || options.separator != 0 || extension == ".csv" || extension == ".tsv") {
    return dialect.separator == '\t' ? Format::kTsv : Format::kCsv;
  }
  if (IsWrapped(lines)) return Format::kWrapped;
  const Format format = ClassifyLines(lines);
  return HasEndOfTextMarkers(lines, format) ? Format::kEndOfText : format;
}

}  // namespace drover
