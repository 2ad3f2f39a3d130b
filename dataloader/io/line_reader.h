#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dataloader/io/byte_source.h"

namespace drover {

// Longer lines and paragraphs are handled in pieces.
inline constexpr size_t kLongestPiece = 1 << 20;

// The length of the first piece of `text`: all of it, or at most `longest` bytes. A piece ends
// after a sentence or a space if one is near enough, and never within a character.
size_t PieceLength(std::string_view text, size_t longest = kLongestPiece);

// Reads the lines of UTF-8 text. LF, CRLF, CR and the CRCRLF of a file converted twice end a line;
// nothing else does. Byte-order marks are dropped wherever they stand.
class LineReader {
 public:
  LineReader(std::string name, std::unique_ptr<BufferedSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  // The first lines, to recognise a layout by. Peek at them before calling ForEach.
  struct Head {
    std::vector<std::string> lines;
    bool is_all = false;  // The file has no more.
    int64_t bytes = 0;
  };
  absl::StatusOr<Head> PeekHead();

  // Moves to each line in turn, or each piece of a long one, and calls `visit`, which returns a
  // Status. Stops at the first error.
  template <typename Visit>
  absl::Status ForEach(const Visit& visit) {
    while (true) {
      ASSIGN_OR_RETURN(const bool more, Next());
      if (!more) return absl::OkStatus();
      RETURN_IF_ERROR(visit());
    }
  }

  // The current line or piece, without its line end. It lasts until the reader moves on.
  std::string_view text() const { return text_; }
  bool starts_line() const { return starts_line_; }
  bool ends_line() const { return ends_line_; }

  // An error, with its place, if the text has invalid UTF-8 or a NUL.
  absl::Status CheckBytes() const;

  const std::string& name() const { return name_; }
  int64_t number() const { return number_; }  // Of the line, from 1.
  std::string where() const;                  // "name:number"

  // Drops a byte-order mark only at the start of a line. The offsets of answers count the others.
  void KeepInnerByteOrderMarks() { keeps_inner_marks_ = true; }

 private:
  absl::StatusOr<std::string_view> Peek(size_t bytes);
  absl::StatusOr<bool> Next();  // False at the end.

  std::string name_;
  std::unique_ptr<BufferedSource> source_;
  std::string_view text_;
  std::string without_marks_;
  bool keeps_inner_marks_ = false;
  bool starts_line_ = false;
  bool ends_line_ = true;
  int64_t number_ = 0;
  int64_t bytes_before_ = 0;  // In the line.
};

}  // namespace drover
