#include "dataloader/formats/documents.h"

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
  for (const std::string_view line : absl::StrSplit(WithoutByteOrderMarks(text, storage), '\n')) {
    for (const std::string_view part : absl::StrSplit(line, '\r')) RETURN_IF_ERROR(Add(part));
  }
  return absl::OkStatus();
}

void Documents::EndRecord() {
  if (!has_text_) CountDropped("empty_documents");
  End();
}

}  // namespace drover
