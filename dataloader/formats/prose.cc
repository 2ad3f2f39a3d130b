#include "dataloader/formats/prose.h"

#include "absl/strings/str_replace.h"
#include "dataloader/formats/end_of_text.h"
#include "dataloader/formats/wikitext.h"
#include "dataloader/text/scripts.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Groups the lines of one file into paragraphs and documents.
class ProseParser {
 public:
  ProseParser(Format format, const LineReader& lines, Documents& documents)
      : format_(format), lines_(lines), documents_(documents) {}

  absl::Status ParseLine() {
    if (const absl::Status bytes = lines_.CheckBytes(); !bytes.ok()) {
      return documents_.Reject(bytes);
    }
    std::string_view line = Trim(lines_.text());
    if (line.empty()) {
      blanks_ += lines_.starts_line() && lines_.ends_line() ? 1 : 0;
      return absl::OkStatus();
    }
    if (format_ == Format::kWikiExtractor) return ParseWikiLine(line);
    for (size_t at = 0; (at = FindMarker(line)) != std::string_view::npos;) {
      RETURN_IF_ERROR(ParseText(Trim(line.substr(0, at))));
      RETURN_IF_ERROR(documents_.Add(std::exchange(paragraph_, "")));
      documents_.End();
      line = Trim(line.substr(at + kEndOfTextMarker.size()));
    }
    return ParseText(line);
  }

  absl::Status Finish() {
    if (!inside_wiki_document_) return documents_.Add(paragraph_);
    return BadInput("%s: the file ends without </doc>, so it was cut short. Extract it again.",
                    lines_.where());
  }

 private:
  // Returns the offset of the first <|endoftext|> in `line` that ends a document, or npos.
  size_t FindMarker(std::string_view line) const {
    return format_ == Format::kEndOfText ? line.find(kEndOfTextMarker)
                                         : FindDocumentSeparator(line);
  }

  absl::Status ParseText(std::string_view text) {
    if (text.empty()) return absl::OkStatus();
    const int64_t blanks = std::exchange(blanks_, 0);
    if (format_ == Format::kWrapped) return Unwrap(text, blanks);
    if (StartsDocument(text, blanks)) documents_.End();
    return documents_.Add(text, /*is_one_sentence=*/format_ == Format::kSentences);
  }

  bool StartsDocument(std::string_view line, int64_t blanks) const {
    if (format_ == Format::kEndOfText) return false;
    if (format_ == Format::kDocuments) return lines_.starts_line();
    return blanks > 0 && (format_ != Format::kWikiText || IsWikiTextTitle(line));
  }

  // Joins a line of hard-wrapped text to its paragraph. One blank line before it ends the
  // paragraph, and two end the document.
  absl::Status Unwrap(std::string_view line, int64_t blanks) {
    if (blanks > 0 || paragraph_.size() > kMaxPieceBytes) {
      RETURN_IF_ERROR(documents_.Add(paragraph_));
      paragraph_.clear();
    }
    if (blanks > 1) documents_.End();
    if (!paragraph_.empty() &&
        !(IsSpaceless(LastCharacter(paragraph_)) && IsSpaceless(FirstCharacter(line)))) {
      paragraph_ += ' ';
    }
    paragraph_ += line;
    return absl::OkStatus();
  }

  absl::Status ParseWikiLine(std::string_view line) {
    const bool opens = OpensWikiDocument(line);
    if (opens == inside_wiki_document_) {
      documents_.End();
      return documents_.Reject(BadInput(
          "%s: %s. Extract the file again.", lines_.where(),
          opens ? "<doc> opens before the last one has closed" : "text outside <doc> and </doc>"));
    }
    if (!opens && line != "</doc>") {
      if (line.find('&') == std::string_view::npos) return documents_.Add(line);
      // WikiExtractor escapes these three characters, and no others.
      return documents_.Add(
          absl::StrReplaceAll(line, {{"&amp;", "&"}, {"&lt;", "<"}, {"&gt;", ">"}}));
    }
    inside_wiki_document_ = opens;
    if (!opens) documents_.EndRecord();
    return absl::OkStatus();
  }

  Format format_;
  const LineReader& lines_;
  Documents& documents_;
  int64_t blanks_ = 0;     // Blank lines since the last line with text.
  std::string paragraph_;  // The lines of the current paragraph of wrapped text, joined.
  bool inside_wiki_document_ = false;
};

}  // namespace

bool OpensWikiDocument(std::string_view line) {
  return (line.starts_with("<doc ") && line.ends_with(">")) || line == "<doc>";
}

absl::Status ReadProse(Format format, LineReader& lines, Documents& documents) {
  ProseParser parser(format, lines, documents);
  RETURN_IF_ERROR(lines.ForEach([&] { return parser.ParseLine(); }));
  return parser.Finish();
}

}  // namespace drover
