// Incremental reading of a growing log file, like `tail -f`.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/files.h"

namespace drover::dashboard {

// Reads the new lines of a file that another process appends to, and truncates when a run resumes
// from an earlier step. Not thread-safe.
class LineFollower {
 public:
  // The number of readable bytes that follow each line in memory, which simdjson requires.
  static constexpr size_t kPadding = 64;

  explicit LineFollower(Path path) : path_(std::move(path)) {}

  // Calls `on_line` with each complete line, newline included, that is new since the last call. If
  // the last line read is no longer in its place, Poll first calls `on_reset` and then reads the
  // file again from the start. A file that cannot be read counts as empty.
  void Poll(const std::function<void()>& on_reset,
            const std::function<void(std::string_view)>& on_line);

 private:
  Path path_;
  int64_t offset_ = 0;     // The first byte that has not been read.
  std::string last_line_;  // The bytes just before offset_, kept to detect a rewritten file.
};

}  // namespace drover::dashboard
