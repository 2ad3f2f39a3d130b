// Streams of bytes that can be stacked, such as a file, then a decompressor, then a converter to
// UTF-8. Their errors say what is wrong, and the caller adds the name of the file.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/status.h"

namespace drover {

// A stream of bytes that is read once, from start to end. Not thread-safe.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Reads bytes into the front of `buffer`, which must not be empty, and returns how many. Returns
  // 0 only at the end of the stream.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
};

// Returns a source that reads an open file or pipe, and closes `descriptor` when destroyed.
// `on_read` is called with the number of bytes of each read.
std::unique_ptr<ByteSource> ReadDescriptor(int descriptor,
                                           std::function<void(size_t)> on_read = {});

// Buffers another source, so that a reader can look ahead even in a pipe, which cannot seek.
class BufferedSource final : public ByteSource {
 public:
  explicit BufferedSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // Returns all the buffered bytes without consuming them: at least `bytes`, unless the source ends
  // first. A NUL follows them in memory. The view is valid until the next Peek or Read.
  absl::StatusOr<std::string_view> Peek(size_t bytes);

  // Consumes `bytes` of what Peek returned.
  void Skip(size_t bytes) { position_ += bytes; }

  absl::StatusOr<size_t> Read(std::span<char> buffer) override;

 private:
  std::unique_ptr<ByteSource> source_;
  std::string buffer_;
  size_t position_ = 0;
  bool ended_ = false;
};

// An incremental converter from one stream of bytes to another, such as a decompressor.
class Filter {
 public:
  virtual ~Filter() = default;

  // Converts as much as it can. Advances `in` past the bytes consumed and `out` past the bytes
  // written.
  virtual absl::Status Convert(std::string_view& in, std::span<char>& out) = 0;

  // Called at the end of the input, with the bytes that Convert has not consumed. Returns an error
  // if the input was cut short.
  virtual absl::Status CheckEnd(std::string_view unused) const = 0;
};

// Returns a source of the bytes that `filter` produces from `source`.
std::unique_ptr<BufferedSource> Filtered(std::unique_ptr<BufferedSource> source,
                                         std::unique_ptr<Filter> filter);

}  // namespace drover
