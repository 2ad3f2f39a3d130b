#include "coordinator/dashboard/line_follower.h"

#include <fstream>

namespace drover::dashboard {
namespace {

constexpr size_t kFirstChunkBytes = 1 << 18;
constexpr size_t kMaxLineBytes = 1 << 24;

}  // namespace

// The file is not memory-mapped, because a truncation during the read would then raise SIGBUS.
void LineFollower::Poll(const std::function<void()>& on_reset,
                        const std::function<void(std::string_view)>& on_line) {
  std::ifstream file(path_, std::ios::binary);
  std::string buffer;
  const auto read = [&](int64_t from, size_t bytes) {
    buffer.resize(bytes + kPadding);
    file.clear();
    file.seekg(from).read(buffer.data(), static_cast<std::streamsize>(bytes));
    return std::string_view(buffer.data(), file.gcount());
  };
  if (read(offset_ - std::ssize(last_line_), last_line_.size()) != last_line_) {
    on_reset();
    offset_ = 0;
    last_line_.clear();
  }

  for (size_t wanted = kFirstChunkBytes;;) {
    std::string_view chunk = read(offset_, wanted);
    const bool at_end = chunk.size() < wanted;
    std::string_view line;
    for (size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos;) {
      line = chunk.substr(0, end + 1);
      on_line(line);
      chunk.remove_prefix(line.size());
      offset_ += std::ssize(line);
    }
    if (!line.empty()) {
      last_line_ = line;
    } else if (wanted < kMaxLineBytes) {
      wanted *= 2;
    } else if (!at_end) {
      // A line this long is corrupt, so this part of it is skipped. Its tail will be passed on as a
      // line of its own, which the caller will fail to parse and ignore.
      last_line_ = chunk.substr(chunk.size() - kFirstChunkBytes);
      offset_ += std::ssize(chunk);
    }
    if (at_end) return;
  }
}

}  // namespace drover::dashboard
