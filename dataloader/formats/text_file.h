#pragma once

#include <functional>
#include <string>

#include "common/files.h"
#include "dataloader/formats/documents.h"

namespace drover {

inline constexpr const char* kStandardInput = "-";

// Whether a compressed file may hold any amount of text. A reader that keeps what it reads in
// memory needs a limit.
enum class Expansion : uint8_t { kAny, kLimited };

// Refuses a file of `stored` bytes that has turned into far more, `expanded`, than real text does.
absl::Status CheckExpansion(int64_t stored, int64_t expanded);

// Reads one file of any compression, encoding and layout.
class TextFile {
 public:
  using ProgressSink = std::function<void(int64_t stored_bytes_read)>;

  // Opens `path`, which may be a pipe or kStandardInput, and recognises what `options` leave open.
  // Every error names the file.
  static absl::StatusOr<TextFile> Open(
      const Path& path, const ReadOptions& options, Expansion expansion,
      ProgressSink on_progress = [](int64_t) {});

  // kAuto for a blank file.
  Format layout() const { return layout_; }

  // Reads the file to its end. Call it at most once.
  absl::Status Read(Documents& documents);

  // For a caller that parses the text itself, instead of calling Read. Not for Parquet.
  LineReader& lines() { return *lines_; }
  const LineReader::Head& head() const { return head_; }

 private:
  TextFile(Path path, ProgressSink on_progress)
      : path_(std::move(path)), on_progress_(std::move(on_progress)) {}

  Path path_;
  ProgressSink on_progress_;
  Format layout_ = Format::kAuto;
  std::unique_ptr<LineReader> lines_;
  LineReader::Head head_;
};

// The path, or "standard input", for messages.
std::string NameOfInput(const Path& path);

// In bytes. 0 for a pipe, or a file that is missing.
int64_t SizeIfKnown(const Path& path);

}  // namespace drover
