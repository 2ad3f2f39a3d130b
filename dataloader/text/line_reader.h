#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "common/files.h"

struct gzFile_s;

namespace drover {

// Reads the lines of a UTF-8 file, gzipped or not.
//
// LF, CRLF and CR end a line; nothing else does. Byte-order marks are dropped wherever they stand.
// Invalid UTF-8, a NUL, a truncated archive and other encodings or containers are errors.
class LineReader {
 public:
  static absl::StatusOr<LineReader> Open(const Path& path);

  // Moves to the next line. False at the end of the file.
  absl::StatusOr<bool> Next();

  const std::string& line() const { return line_; }

  // "file:line" of the current line.
  std::string where() const;

  // How much of the file, as stored, has been read.
  int64_t bytes_read() const;

 private:
  LineReader(Path path, gzFile_s* file);

  absl::Status Refill();
  absl::Status CleanLine();

  Path path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::string buffer_;
  size_t position_ = 0;
  bool after_carriage_return_ = false;
  std::string line_;
  int64_t line_number_ = 0;
};

}  // namespace drover
