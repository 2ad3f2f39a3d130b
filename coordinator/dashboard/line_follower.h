#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "common/files.h"

namespace drover::dashboard {

// Reads the lines of a file that another process appends to, and sometimes shortens.
// Not thread-safe.
class LineFollower {
 public:
  // This many bytes after each line can be read, as simdjson wants.
  static constexpr size_t kPadding = 64;

  explicit LineFollower(Path path) : path_(std::move(path)) {}

  // Gives `take` each whole line that is new. If earlier ones have changed, it first calls `forget`
  // and starts again from the top. A file that cannot be read has no lines.
  void Poll(const std::function<void()>& forget, const std::function<void(std::string_view)>& take);

 private:
  Path path_;
  int64_t offset_ = 0;
  std::string last_line_;  // Which ends at offset_, with its newline.
};

}  // namespace drover::dashboard
