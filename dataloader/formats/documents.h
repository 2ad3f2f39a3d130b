#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "dataloader/formats/rejections.h"
#include "dataloader/io/line_reader.h"

namespace drover {

// Valid UTF-8 of up to kLongestPiece bytes, and not blank. No sentence runs on past its end.
struct Paragraph {
  std::string_view text;
  bool starts_document = false;
  bool is_one_sentence = false;
};

using ParagraphSink = std::function<absl::Status(const Paragraph&)>;

// Where the parser of one file's layout puts the documents that it finds.
class Documents : public Rejections {
 public:
  // `options` and `summary` must outlive this object.
  Documents(const ReadOptions& options, CorpusSummary& summary, ParagraphSink sink)
      : Rejections(options, summary), sink_(std::move(sink)) {}

  // Adds to the current document: one paragraph, or one for each line. Blank ones are passed over.
  absl::Status Add(std::string_view paragraph, bool is_one_sentence = false);
  absl::Status AddLines(std::string_view text);

  // The next paragraph will start a document.
  void End() { has_text_ = false; }

  // The same for a document that the file marks as one. It is counted as dropped if it has no text.
  void EndRecord();

  // The field that the text comes from, in a layout that has fields.
  std::string field;

 private:
  ParagraphSink sink_;
  bool has_text_ = false;
};

}  // namespace drover
