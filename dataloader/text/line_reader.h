#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dataloader/text/byte_source.h"

namespace drover {

// Longer lines and paragraphs are handled in pieces.
inline constexpr size_t kLongestPiece = 1 << 20;

// Where the first piece of `text` ends: at a sentence's end or a space, if one is near enough.
size_t PieceLength(std::string_view text, size_t longest = kLongestPiece);

// Reads the lines of UTF-8 text. LF, CRLF, CR and the CRCRLF of a file converted twice end a line;
// nothing else does. Byte-order marks are dropped wherever they stand.
class LineReader {
 public:
  LineReader(std::string name, std::unique_ptr<BufferedSource> source)
      : name_(std::move(name)), source_(std::move(source)) {}

  // The first lines, to recognise a layout by. Call it before Next.
  struct Head {
    std::vector<std::string> lines;
    bool is_all = false;
    int64_t bytes = 0;
  };
  absl::StatusOr<Head> PeekHead();

  // Moves to the next line, or the next piece of a long one. False at the end.
  absl::StatusOr<bool> Next();

  std::string_view text() const { return text_; }
  bool starts_line() const { return starts_line_; }
  bool ends_line() const { return ends_line_; }

  // An error, with its place, if the text has invalid UTF-8 or a NUL.
  absl::Status CheckBytes() const;

  const std::string& name() const { return name_; }
  int64_t number() const { return number_; }
  std::string where() const;  // "name:number"

  std::function<void()> on_line;   // Is called at every 256th.
  bool keeps_inner_marks = false;  // For text with offsets, which count them.

 private:
  absl::StatusOr<std::string_view> Peek(size_t bytes);

  std::string name_;
  std::unique_ptr<BufferedSource> source_;
  std::string_view text_;
  std::string without_marks_;
  bool starts_line_ = false;
  bool ends_line_ = true;
  int64_t number_ = 0;
  int64_t bytes_before_ = 0;  // In the line.
};

// `text` without byte-order marks, in `storage` if it had any.
std::string_view WithoutMarks(std::string_view text, std::string& storage);

}  // namespace drover
