#include "common/console.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace drover {
namespace {

// Writes to a file descriptor from its own thread. That thread may block in a write for ever, so
// the object must never be destroyed. Thread-safe.
class BackgroundWriter {
 public:
  explicit BackgroundWriter(int descriptor);

  // Queues `text`, dropping the oldest entries if the queue is too large. Unless earlier writes are
  // still pending, it waits briefly for the write, so that `text` stays in order with other output.
  void Write(std::string text);

  // Blocks until everything is written, or the reader has read nothing for `seconds`.
  void Drain(double seconds);

  bool is_behind();

 private:
  void Run();

  const int descriptor_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::string> queue_;
  size_t queued_bytes_ = 0;
  int64_t dropped_ = 0;  // The entries dropped since the last write.
  int64_t unwritten_ = 0;
};

constexpr size_t kMaxQueuedBytes = size_t{1} << 20;
constexpr auto kMaxWriteWait = std::chrono::milliseconds(100);

// Writes all of `text`, or as much as possible if the reader has closed its end.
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

BackgroundWriter::BackgroundWriter(int descriptor) : descriptor_(descriptor) {
  std::thread([this] { Run(); }).detach();
}

void BackgroundWriter::Write(std::string text) {
  std::unique_lock lock(mutex_);
  const bool was_behind = unwritten_++ > 0;
  queued_bytes_ += text.size();
  queue_.push_back(std::move(text));
  for (; queued_bytes_ > kMaxQueuedBytes && queue_.size() > 1; queue_.pop_front()) {
    queued_bytes_ -= queue_.front().size();
    --unwritten_;
    ++dropped_;
  }
  changed_.notify_all();
  if (!was_behind) changed_.wait_for(lock, kMaxWriteWait, [&] { return unwritten_ == 0; });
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
  // Block all signals in this thread, so that SIGPIPE or SIGTTOU cannot end or stop the process.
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

using SteadyClock = std::chrono::steady_clock;

constexpr double kSecondsToDrain = 3;

std::mutex mutex;
bool progress_showing = false;
BackgroundWriter* background = nullptr;

void PrintLocked(std::string text) {
  if (background != nullptr) {
    background->Write(std::move(text));
  } else {
    absl::FPrintF(stderr, "%s", text);
  }
}

void ClearLocked() {
  if (progress_showing) PrintLocked("\r\033[K");
  progress_showing = false;
}

}  // namespace

void SayLine(std::string_view line) {
  const std::scoped_lock lock(mutex);
  ClearLocked();
  PrintLocked(absl::StrFormat("%s\n", line));
}

void ShowProgress(std::string_view line) {
  const std::scoped_lock lock(mutex);
  static SteadyClock::time_point last_shown = SteadyClock::now();
  winsize terminal{};
  const bool redraw = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 1;
  if (SteadyClock::now() - last_shown < std::chrono::milliseconds(redraw ? 100 : 10'000)) return;
  if (background != nullptr && background->is_behind()) return;
  last_shown = SteadyClock::now();
  if (redraw) {
    PrintLocked(absl::StrFormat("\r%s\033[K", line.substr(0, terminal.ws_col - 1)));
    progress_showing = true;
  } else {
    PrintLocked(absl::StrFormat("%s\n", line));
  }
}

void ClearProgress() {
  const std::scoped_lock lock(mutex);
  ClearLocked();
}

void StopBlockingOnConsole() {
  const std::scoped_lock lock(mutex);
  if (background != nullptr) return;
  background = new BackgroundWriter(STDERR_FILENO);
}

void FlushConsole() {
  const std::scoped_lock lock(mutex);
  if (background != nullptr) background->Drain(kSecondsToDrain);
}

std::string ShortList(const std::vector<std::string>& items) {
  constexpr int64_t kShown = 12;
  const int64_t more = std::max<int64_t>(0, std::ssize(items) - kShown);
  return absl::StrJoin(items.begin(), items.end() - more, ", ") +
         (more > 0 ? absl::StrFormat(" and %d more", more) : "");
}

std::string WithCommas(int64_t count) {
  std::string digits = std::to_string(count);
  for (int64_t at = std::ssize(digits) - 3; at > (count < 0 ? 1 : 0); at -= 3) {
    digits.insert(at, ",");
  }
  return digits;
}

std::string HumanBytes(int64_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e3) return absl::StrFormat("%d bytes", bytes);
  if (size < 1e6) return absl::StrFormat("%.1f kB", size / 1e3);
  if (size < 1e9) return absl::StrFormat("%.1f MB", size / 1e6);
  return absl::StrFormat("%.1f GB", size / 1e9);
}

std::string HumanSeconds(double seconds) {
  const int64_t s = std::llround(seconds);
  if (s < 60) return absl::StrFormat("%ds", s);
  if (s < 3600) return absl::StrFormat("%dm%02ds", s / 60, s % 60);
  if (s < 86400) return absl::StrFormat("%dh%02dm", s / 3600, s / 60 % 60);
  return absl::StrFormat("%dd%02dh", s / 86400, s / 3600 % 24);
}

}  // namespace drover
