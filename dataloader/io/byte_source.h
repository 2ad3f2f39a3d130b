// Streams of bytes. Their errors say what is wrong, and the caller adds the file's name.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/status.h"

namespace drover {

class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of non-empty `buffer`, and returns how much: 0 only at the end.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
};

// Reads an open file or pipe, and closes it. `on_read` is told the size of each read.
std::unique_ptr<ByteSource> ReadDescriptor(int descriptor,
                                           std::function<void(size_t)> on_read = {});

// Lets a reader look ahead without seeking, which a pipe cannot do.
class BufferedSource final : public ByteSource {
 public:
  explicit BufferedSource(std::unique_ptr<ByteSource> source) : source_(std::move(source)) {}

  // All that is buffered, with a NUL after it. That is at least `bytes` unless the source ends
  // first. It lasts until the next call that is not Skip.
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

// Turns one stream of bytes into another.
class Filter {
 public:
  virtual ~Filter() = default;

  // Removes what it has used from the front of `in`, and what it has filled from that of `out`.
  virtual absl::Status Convert(std::string_view& in, std::span<char>& out) = 0;

  // An error unless the input may end here, with `unused` left over.
  virtual absl::Status CheckEnd(std::string_view unused) const = 0;
};

// The bytes that `filter` makes of `source`.
std::unique_ptr<BufferedSource> Filtered(std::unique_ptr<BufferedSource> source,
                                         std::unique_ptr<Filter> filter);

}  // namespace drover
