#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

namespace drover {

// Writes to a file descriptor from a thread of its own. That thread may be stuck in a write for
// ever, so the object must never be destroyed. Thread-safe.
class BackgroundWriter {
 public:
  explicit BackgroundWriter(int descriptor);

  // Queues `text`. Unless the reader is behind already, it waits a moment for the write, which
  // keeps the order with other output.
  void Write(std::string text);

  // Returns once all is written, or the reader has taken nothing for `seconds`.
  void Drain(double seconds);

  bool is_behind();

 private:
  void Run();

  const int descriptor_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> queue_;
  size_t queued_bytes_ = 0;
  int64_t dropped_ = 0;  // Since the last write.
  int64_t unwritten_ = 0;
};

}  // namespace drover
