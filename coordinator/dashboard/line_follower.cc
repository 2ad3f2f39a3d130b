#include "coordinator/dashboard/line_follower.h"

#include <fstream>

namespace drover::dashboard {
namespace {

constexpr size_t kFirstChunkBytes = 1 << 18;
constexpr size_t kLongestLine = 1 << 24;

}  // namespace

// Not through a mapping, which would kill this process if the file were shortened meanwhile.
void LineFollower::Poll(const std::function<void()>& forget,
                        const std::function<void(std::string_view)>& take) {
  std::ifstream file(path_, std::ios::binary);
  std::string buffer;
  const auto read = [&](int64_t from, size_t bytes) {
    buffer.resize(bytes + kPadding);
    file.clear();
    file.seekg(from).read(buffer.data(), static_cast<std::streamsize>(bytes));
    return std::string_view(buffer.data(), file.gcount());
  };
  if (read(offset_ - std::ssize(last_line_), last_line_.size()) != last_line_) {
    forget();
    offset_ = 0;
    last_line_.clear();
  }

  for (size_t wanted = kFirstChunkBytes;;) {
    std::string_view chunk = read(offset_, wanted);
    const bool at_end = chunk.size() < wanted;
    std::string_view line;
    for (size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos;) {
      line = chunk.substr(0, end + 1);
      take(line);
      chunk.remove_prefix(line.size());
      offset_ += std::ssize(line);
    }
    if (!line.empty()) {
      last_line_ = line;
    } else if (wanted < kLongestLine) {
      wanted *= 2;
    } else if (!at_end) {
      // The line is damage. Its end will be taken for a line, which makes no sense either.
      last_line_ = chunk.substr(chunk.size() - kFirstChunkBytes);
      offset_ += std::ssize(chunk);
    }
    if (at_end) return;
  }
}

}  // namespace drover::dashboard
