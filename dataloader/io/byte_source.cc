#include "dataloader/io/byte_source.h"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace drover {
namespace {

constexpr size_t kReadBytes = 64 << 10;

class Descriptor final : public ByteSource {
 public:
  Descriptor(int descriptor, std::function<void(size_t)> on_read)
      : descriptor_(descriptor), on_read_(std::move(on_read)) {}
  ~Descriptor() override { ::close(descriptor_); }

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, buffer.data(), buffer.size()));
    if (count < 0) return Failure("cannot be read: %s", std::generic_category().message(errno));
    if (on_read_) on_read_(count);
    return count;
  }

 private:
  int descriptor_;
  std::function<void(size_t)> on_read_;
};

class FilteredSource final : public ByteSource {
 public:
  FilteredSource(std::unique_ptr<BufferedSource> source, std::unique_ptr<Filter> filter)
      : source_(std::move(source)), filter_(std::move(filter)) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    for (size_t wanted = 1;;) {
      ASSIGN_OR_RETURN(const std::string_view available, source_->Peek(wanted));
      std::string_view in = available;
      std::span<char> out = buffer;
      RETURN_IF_ERROR(filter_->Convert(in, out));
      source_->Skip(available.size() - in.size());
      if (out.size() < buffer.size()) return buffer.size() - out.size();
      if (available.size() < wanted && in.size() == available.size()) {
        RETURN_IF_ERROR(filter_->CheckEnd(in));
        return 0;
      }
      // If the filter consumed nothing, it needs more input than it was given.
      wanted = in.size() == available.size() ? in.size() + 1 : 1;
    }
  }

 private:
  std::unique_ptr<BufferedSource> source_;
  std::unique_ptr<Filter> filter_;
};

}  // namespace

std::unique_ptr<ByteSource> ReadDescriptor(int descriptor, std::function<void(size_t)> on_read) {
  return std::make_unique<Descriptor>(descriptor, std::move(on_read));
}

absl::StatusOr<std::string_view> BufferedSource::Peek(size_t bytes) {
  while (buffer_.size() - position_ < bytes && !ended_) {
    buffer_.erase(0, std::exchange(position_, 0));
    const size_t kept = buffer_.size();
    buffer_.resize(kept + kReadBytes);
    const absl::StatusOr<size_t> count = source_->Read(std::span(buffer_).subspan(kept));
    buffer_.resize(kept + count.value_or(0));
    RETURN_IF_ERROR(count.status());
    ended_ = *count == 0;
  }
  return std::string_view(buffer_).substr(position_);
}

absl::StatusOr<size_t> BufferedSource::Read(std::span<char> buffer) {
  ASSIGN_OR_RETURN(const std::string_view available, Peek(1));
  const size_t count = available.copy(buffer.data(), buffer.size());
  Skip(count);
  return count;
}

std::unique_ptr<BufferedSource> Filtered(std::unique_ptr<BufferedSource> source,
                                         std::unique_ptr<Filter> filter) {
  return std::make_unique<BufferedSource>(
      std::make_unique<FilteredSource>(std::move(source), std::move(filter)));
}

}  // namespace drover
