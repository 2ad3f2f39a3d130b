#include "dataloader/io/line_reader.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr size_t kHeadBytes = 256 << 10;

// Returns the offset of the first CR or LF from `at` on, or text.size() if there is none. A NUL
// must follow `text` in memory, for strcspn.
size_t FindLineEnd(std::string_view text, size_t at) {
  while (at < text.size() && text[at] != '\r' && text[at] != '\n') {
    at += std::max<size_t>(1, std::strcspn(&text[at], "\r\n"));
  }
  return at;
}

}  // namespace

size_t PieceLength(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text.size();
  const size_t min_bytes = max_bytes / 2;
  for (const std::string_view end : {". ", "。", " "}) {
    const size_t at = text.substr(min_bytes, max_bytes - min_bytes).rfind(end);
    if (at != std::string_view::npos) return min_bytes + at + end.size();
  }
  // With no space to cut at, back up to the first byte of a character.
  size_t length = max_bytes;
  while (length + 3 > max_bytes && (text[length] & 0xC0) == 0x80) --length;
  return length;
}

absl::StatusOr<std::string_view> LineReader::Peek(size_t bytes) {
  absl::StatusOr<std::string_view> available = source_->Peek(bytes);
  if (!available.ok()) return Annotate(available.status(), name_);
  return available;
}

absl::StatusOr<LineReader::Head> LineReader::PeekHead() {
  ASSIGN_OR_RETURN(const std::string_view all, Peek(kHeadBytes + 1));
  const std::string_view text = all.substr(0, kHeadBytes);
  Head head{.lines = absl::StrSplit(
                absl::StrReplaceAll(
                    text, {{"\r\r\n", "\n"}, {"\r\n", "\n"}, {"\r", "\n"}, {kByteOrderMark, ""}}),
                '\n'),
            .is_all = text.size() == all.size(),
            .bytes = std::ssize(text)};
  if (!head.is_all && head.lines.size() > 2) head.lines.pop_back();
  return head;
}

absl::StatusOr<bool> LineReader::Next() {
  std::string_view available;
  size_t length = 0;
  for (size_t wanted = 1;; wanted = available.size() + 1) {
    ASSIGN_OR_RETURN(available, Peek(wanted));
    length = FindLineEnd(available, length);
    // The two bytes after a CR are needed to tell CR from CRLF and CRCRLF.
    if (length + 2 < available.size() || available.size() < wanted || length > kMaxPieceBytes)
      break;
  }
  if (available.empty()) return false;

  starts_line_ = ends_line_;
  number_ += starts_line_ ? 1 : 0;
  bytes_before_ = starts_line_ ? 0 : bytes_before_ + std::ssize(text_);
  ends_line_ = length <= kMaxPieceBytes;
  const std::string_view piece = available.substr(0, PieceLength(available.substr(0, length)));
  const std::string_view after = available.substr(piece.size());
  size_t consumed = piece.size();
  if (ends_line_ && !after.empty()) {
    consumed += after.starts_with("\r\r\n") ? 3 : after.starts_with("\r\n") ? 2 : 1;
  }
  source_->Skip(consumed);
  offset_ = next_offset_;
  next_offset_ += static_cast<int64_t>(consumed);
  text_ = keeps_inner_marks_ ? absl::StripPrefix(piece, starts_line_ ? kByteOrderMark : "")
                             : WithoutByteOrderMarks(piece, without_marks_);
  return true;
}

absl::Status LineReader::CheckBytes() const {
  if (text_.find('\0') != std::string_view::npos) {
    return BadInput(
        "%s: a NUL byte, so this is not UTF-8 text. For UTF-16 without a byte-order mark, give "
        "--encoding utf-16le or utf-16be.",
        where());
  }
  const size_t bad = FindInvalidUtf8(text_);
  if (bad == std::string_view::npos) return absl::OkStatus();
  return BadInput(
      "%s: byte %d of the line (0x%02X) is not UTF-8. Name the file's encoding, such as --encoding "
      "windows-1252.",
      where(), bytes_before_ + bad + 1, static_cast<unsigned char>(text_[bad]));
}

std::string LineReader::where() const { return absl::StrCat(name_, ":", number_); }

}  // namespace drover
