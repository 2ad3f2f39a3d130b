// Opens one input file: decompresses it, converts it to UTF-8 and detects its format.
#pragma once

#include <functional>
#include <string>

#include "common/files.h"
#include "dataloader/formats/documents.h"

namespace drover {

inline constexpr const char* kStandardInput = "-";

// Whether to limit how much a compressed file may expand. A reader that keeps what it reads in
// memory needs kLimited, as protection against decompression bombs.
enum class Expansion : uint8_t { kAny, kLimited };

// Returns BadInput if `stored` bytes of a file have decompressed to `expanded` bytes, and that
// ratio is far beyond what real text reaches.
absl::Status CheckExpansion(int64_t stored, int64_t expanded);

// An open input file of any supported compression, encoding and format.
class TextFile {
 public:
  using ProgressSink = std::function<void(int64_t stored_bytes_read)>;

  // Opens `path`, which may be a pipe or kStandardInput, and detects the format unless `options`
  // name one. `on_progress` is called with the number of bytes read so far, before decompression.
  // Every error names the file.
  static absl::StatusOr<TextFile> Open(
      const Path& path, const ReadOptions& options, Expansion expansion,
      ProgressSink on_progress = [](int64_t) {});

  // Returns the file's format, or kAuto for a blank file.
  Format format() const { return format_; }

  // Returns the name's extension in lower case, before those of any compression.
  const std::string& extension() const { return extension_; }

  // Reads the whole file into `documents`. Call it at most once.
  absl::Status Read(Documents& documents);

  // These let a caller parse the text itself, instead of calling Read. A file whose format
  // IsColumnar has no lines, so they must not be used for one.
  LineReader& lines() { return *lines_; }
  const LineReader::Head& head() const { return head_; }

 private:
  TextFile(Path path, ProgressSink on_progress)
      : path_(std::move(path)), on_progress_(std::move(on_progress)) {}

  absl::Status Parse(Documents& documents);

  Path path_;
  ProgressSink on_progress_;
  Format format_ = Format::kAuto;
  std::string extension_;
  std::unique_ptr<LineReader> lines_;
  LineReader::Head head_;
};

// Returns the name of an input for messages: its path, or "standard input".
std::string NameOfInput(const Path& path);

// Returns the size of a file in bytes, or 0 for a pipe or a missing file.
int64_t SizeIfKnown(const Path& path);

}  // namespace drover
