#pragma once

#include <functional>
#include <string>

#include "common/files.h"
#include "dataloader/text/documents.h"

namespace drover {

inline constexpr const char* kStandardInput = "-";

// Reads one file of any compression, encoding and layout.
class TextFile {
 public:
  // `on_progress` is told how many of the stored bytes have been read. It and `options` must
  // outlive the result.
  static absl::StatusOr<TextFile> Open(const Path& path, const ReadOptions& options,
                                       bool among_many_files,
                                       const std::function<void(int64_t)>& on_progress);

  Layout layout() const { return layout_; }

  // Once.
  absl::Status Read(Documents& documents);

  // For other readers, instead of that. Parquet has no lines.
  LineReader& lines() { return *lines_; }
  const LineReader::Head& head() const { return head_; }

 private:
  TextFile(Path path, const std::function<void(int64_t)>& on_progress)
      : path_(std::move(path)), on_progress_(on_progress) {}

  Path path_;
  const std::function<void(int64_t)>& on_progress_;
  Layout layout_ = Layout::kAuto;
  std::unique_ptr<LineReader> lines_;
  LineReader::Head head_;
};

// As messages name it.
std::string NameOfInput(const Path& path);

// 0 for a pipe.
int64_t SizeIfKnown(const Path& path);

}  // namespace drover
