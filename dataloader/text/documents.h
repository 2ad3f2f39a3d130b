#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "dataloader/text/line_reader.h"
#include "dataloader/text/read_options.h"
#include "dataloader/text/summary.pb.h"

namespace drover {

// Valid UTF-8 of up to kLongestPiece bytes, and not blank. No sentence runs on past its end.
struct Paragraph {
  std::string_view text;
  bool starts_document = false;
  bool is_one_sentence = false;
};

using ParagraphSink = std::function<absl::Status(const Paragraph&)>;

// Where the parser of one file's layout puts what it finds.
class Documents {
 public:
  // The arguments must outlive this object.
  Documents(const ReadOptions& options, const ParagraphSink& sink, CorpusSummary& summary)
      : options_(options), sink_(sink), summary_(summary) {}

  const ReadOptions& options() const { return options_; }

  // Adds to the current document: one paragraph, or one for each line.
  absl::Status Add(std::string_view paragraph, bool is_one_sentence = false);
  absl::Status AddLines(std::string_view text);

  void End() { has_text_ = false; }

  // The same for a document that the file marks as one, and that is counted if it has no text.
  void EndRecord();

  // Returns the `problem` of a bad record, unless it is to be skipped and counted.
  absl::Status Reject(const absl::Status& problem);

  void CountDropped(std::string_view what, int64_t count = 1) {
    (*summary_.mutable_dropped())[what] += count;
  }

  int64_t bad_records() const { return bad_records_; }

  // The field that the text comes from, in a layout that has fields.
  std::string field;

 private:
  const ReadOptions& options_;
  const ParagraphSink& sink_;
  CorpusSummary& summary_;
  int64_t bad_records_ = 0;
  bool has_text_ = false;
};

// The error for a record that outgrows kLargestRecord.
absl::Status TooLarge(std::string_view where);

}  // namespace drover
