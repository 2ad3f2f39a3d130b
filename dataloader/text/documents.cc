#include "dataloader/text/documents.h"

#include "absl/strings/str_split.h"
#include "dataloader/text/unicode.h"

namespace drover {

absl::Status Documents::Add(std::string_view paragraph, bool is_one_sentence) {
  while (!(paragraph = Trim(paragraph)).empty()) {
    const std::string_view piece = paragraph.substr(0, PieceLength(paragraph));
    RETURN_IF_ERROR(sink_({.text = piece,
                           .starts_document = !std::exchange(has_text_, true),
                           .is_one_sentence = is_one_sentence}));
    paragraph.remove_prefix(piece.size());
  }
  return absl::OkStatus();
}

absl::Status Documents::AddLines(std::string_view text) {
  std::string storage;
  for (const std::string_view line : absl::StrSplit(WithoutMarks(text, storage), '\n')) {
    for (const std::string_view part : absl::StrSplit(line, '\r')) RETURN_IF_ERROR(Add(part));
  }
  return absl::OkStatus();
}

void Documents::EndRecord() {
  if (!has_text_) CountDropped("empty_documents");
  End();
}

absl::Status Documents::Reject(const absl::Status& problem) {
  if (!options_.skip_bad) {
    return BadInput("%s Or leave out all that is bad with --skip-bad.", problem.message());
  }
  if (summary_.first_skipped().empty()) summary_.set_first_skipped(problem.message());
  CountDropped("bad_records");
  ++bad_records_;
  return absl::OkStatus();
}

absl::Status TooLarge(std::string_view where) {
  return BadInput(
      "%s: a record of more than %d MiB, which is the limit. Split it, or close the quotation mark "
      "or bracket that it opens.",
      where, kLargestRecord >> 20);
}

}  // namespace drover
