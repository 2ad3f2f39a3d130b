// Splits a stream of UTF-8 text into lines, in bounded memory however long a line is.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dataloader/io/byte_source.h"

namespace drover {

// A line or paragraph of more bytes than this is handled in several pieces.
inline constexpr size_t kMaxPieceBytes = 1 << 20;

// Returns the length in bytes of the first piece of `text`: all of it if it fits in `max_bytes`.
// Otherwise the piece ends after a sentence or a space if one lies in its second half, and never
// within a character.
size_t PieceLength(std::string_view text, size_t max_bytes = kMaxPieceBytes);

// Reads the lines of UTF-8 text. LF, CRLF, CR and the CRCRLF of a file converted twice end a line;
// nothing else does. Byte-order marks are dropped wherever they stand.
class LineReader {
 public:
  LineReader(std::string name, std::unique_ptr<BufferedSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  // The lines in the first 256 kB of a file, from which its format is detected.
  struct Head {
    std::vector<std::string> lines;
    bool is_all = false;  // True if `lines` is the whole file.
    int64_t bytes = 0;
  };
  // Returns the first lines without consuming them. Call it before ForEach.
  absl::StatusOr<Head> PeekHead();

  // Calls `visit()`, which returns a Status, for each line, or each piece of a line longer than
  // kMaxPieceBytes. `visit` gets the line from text(). Stops at the first error.
  template <typename Visit>
  absl::Status ForEach(const Visit& visit) {
    while (true) {
      ASSIGN_OR_RETURN(const bool more, Next());
      if (!more) return absl::OkStatus();
      RETURN_IF_ERROR(visit());
    }
  }

  // The current line or piece, without its line end. The view is valid until `visit` returns.
  std::string_view text() const { return text_; }
  // Whether the current piece is the first, and the last, of its line.
  bool starts_line() const { return starts_line_; }
  bool ends_line() const { return ends_line_; }

  // Returns BadInput, with the file and line, if text() has invalid UTF-8 or a NUL.
  absl::Status CheckBytes() const;

  const std::string& name() const { return name_; }
  int64_t number() const { return number_; }  // The line number, counted from 1.
  std::string where() const;                  // Returns "name:number", for messages.

  // The offsets in the stream at which the current piece starts, and at which the next one does.
  int64_t offset() const { return offset_; }
  int64_t next_offset() const { return next_offset_; }

  // Makes the reader keep U+FEFF except at the start of a line. Question-answering files need that,
  // because the offsets of their answers count those characters.
  void KeepInnerByteOrderMarks() { keeps_inner_marks_ = true; }

 private:
  absl::StatusOr<std::string_view> Peek(size_t bytes);
  absl::StatusOr<bool> Next();  // Moves to the next line or piece. Returns false at the end.

  std::string name_;
  std::unique_ptr<BufferedSource> source_;
  std::string_view text_;
  std::string without_marks_;
  bool keeps_inner_marks_ = false;
  bool starts_line_ = false;
  bool ends_line_ = true;
  int64_t number_ = 0;
  int64_t bytes_before_ = 0;  // The offset of the current piece within its line.
  int64_t offset_ = 0;
  int64_t next_offset_ = 0;
};

}  // namespace drover
