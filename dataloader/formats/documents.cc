#include "dataloader/formats/documents.h"

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/formats/end_of_text.h"
#include "dataloader/formats/wikitext.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// WikiText is recognised from at most this much of a file's first records.
constexpr size_t kMaxHeldRecords = 1000;
constexpr size_t kMaxHeldBytes = 1 << 20;

}  // namespace

Documents::Documents(const ReadOptions& options, CorpusSummary& summary, ParagraphSink sink)
    : Rejections(options, summary),
      sink_(std::move(sink)),
      records_(options.format == Format::kAuto       ? Records::kUndecided
               : options.format == Format::kWikiText ? Records::kWikiTextLines
                                                     : Records::kDocuments) {}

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

absl::Status Documents::AddTokens(std::span<const int32_t> ids) {
  return sink_(
      {.starts_document = !std::exchange(has_text_, true), .is_one_sentence = true, .ids = ids});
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

absl::Status Documents::AddRecord(std::span<const std::string_view> texts) {
  if (records_ == Records::kUndecided && texts.size() == 1 && Hold(texts[0]))
    return absl::OkStatus();
  RETURN_IF_ERROR(Flush());
  for (const std::string_view text : texts) {
    const std::string_view trimmed = Trim(text);
    if (is_wikitext()) StartWikiTextLine(trimmed);
    RETURN_IF_ERROR(AddLines(
        absl::StripSuffix(absl::StripPrefix(trimmed, kEndOfTextMarker), kEndOfTextMarker)));
  }
  if (!is_wikitext()) EndRecord();
  return absl::OkStatus();
}

bool Documents::Hold(std::string_view record) {
  if (Trim(record).empty()) {
    record = "";
  } else if (held_bytes_ == 0 && !CouldStartWikiText(record)) {
    return false;
  }
  if (held_.size() == kMaxHeldRecords || held_bytes_ + record.size() > kMaxHeldBytes) return false;
  held_.emplace_back(record);
  held_bytes_ += record.size();
  return true;
}

absl::Status Documents::Flush() {
  if (records_ != Records::kUndecided) return absl::OkStatus();
  records_ = AreWikiTextRows(held_) ? Records::kWikiTextLines : Records::kDocuments;
  for (const std::string& record : std::exchange(held_, {})) RETURN_IF_ERROR(AddRecord(record));
  return absl::OkStatus();
}

// A few lines within articles look like titles, but only a title follows a blank line. Users often
// remove the blank rows, and then every such line counts as a title.
void Documents::StartWikiTextLine(std::string_view line) {
  if (IsWikiTextTitle(line) && (follows_blank_ || !has_inner_blanks_)) End();
  follows_blank_ = line.empty();
  has_inner_blanks_ |= follows_blank_ && has_text_;
}

}  // namespace drover
