// The output of the corpus parsers: a stream of paragraphs, grouped into documents.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// One paragraph of a corpus. Its text is valid UTF-8 of up to kMaxPieceBytes, is not blank, and is
// valid only during the call of the sink. The end of a paragraph ends a sentence.
struct Paragraph {
  std::string_view text;
  bool starts_document = false;
  bool is_one_sentence = false;
};

using ParagraphSink = std::function<absl::Status(const Paragraph&)>;

// Receives the text that a parser finds in one file, and passes it to a sink as paragraphs.
class Documents : public Rejections {
 public:
  // `options` and `summary` must outlive this object.
  Documents(const ReadOptions& options, CorpusSummary& summary, ParagraphSink sink)
      : Rejections(options, summary), sink_(std::move(sink)) {}

  // Add appends one paragraph to the current document, and AddLines appends one for each line of
  // `text`. Blank paragraphs are skipped, and long ones are cut into pieces.
  absl::Status Add(std::string_view paragraph, bool is_one_sentence = false);
  absl::Status AddLines(std::string_view text);

  // Ends the current document, so that the next paragraph starts a new one.
  void End() { has_text_ = false; }

  // Ends a document that the file marks as one, such as a JSON record or a row. If the document has
  // no text, it is counted as dropped.
  void EndRecord();

  // The field or column that the text comes from. The parser sets it, in a format that has fields.
  std::string field;

 private:
  ParagraphSink sink_;
  bool has_text_ = false;
};

}  // namespace drover
