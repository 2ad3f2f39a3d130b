#include "common/background_writer.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"

namespace drover {
namespace {

constexpr size_t kMostQueuedBytes = size_t{1} << 20;
constexpr auto kMoment = std::chrono::milliseconds(100);

// Gives up if the reader has gone.
void WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(descriptor, text.data(), text.size());
    if (count >= 0) {
      text.remove_prefix(count);
    } else if (pollfd writable{.fd = descriptor, .events = POLLOUT}; errno == EAGAIN) {
      ::poll(&writable, 1, -1);
    } else {
      return;
    }
  }
}

}  // namespace

BackgroundWriter::BackgroundWriter(int descriptor) : descriptor_(descriptor) {
  std::thread([this] { Run(); }).detach();
}

void BackgroundWriter::Write(std::string text) {
  std::unique_lock lock(mutex_);
  const bool was_behind = unwritten_++ > 0;
  queued_bytes_ += text.size();
  queue_.push_back(std::move(text));
  for (; queued_bytes_ > kMostQueuedBytes && queue_.size() > 1; queue_.pop_front()) {
    queued_bytes_ -= queue_.front().size();
    --unwritten_;
    ++dropped_;
  }
  changed_.notify_all();
  if (!was_behind) changed_.wait_for(lock, kMoment, [&] { return unwritten_ == 0; });
}

void BackgroundWriter::Drain(double seconds) {
  std::unique_lock lock(mutex_);
  for (int64_t left = unwritten_; left > 0; left = unwritten_) {
    const auto has_moved = [&] { return unwritten_ != left; };
    if (!changed_.wait_for(lock, std::chrono::duration<double>(seconds), has_moved)) return;
  }
}

bool BackgroundWriter::is_behind() {
  const std::scoped_lock lock(mutex_);
  return unwritten_ > 0;
}

void BackgroundWriter::Run() {
  // A closed pipe, or a terminal that stops background writers, must not end or stop the process.
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);

  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return !queue_.empty(); });
    const std::string text = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= text.size();
    const int64_t dropped = std::exchange(dropped_, 0);
    lock.unlock();
    if (dropped > 0) {
      WriteAll(descriptor_, absl::StrFormat("(%d unread lines were dropped)\n", dropped));
    }
    WriteAll(descriptor_, text);
    lock.lock();
    --unwritten_;
    changed_.notify_all();
  }
}

}  // namespace drover
