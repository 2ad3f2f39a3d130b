#include "common/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <mutex>

#include "absl/strings/str_join.h"
#include "common/background_writer.h"

namespace drover {
namespace {

using Clock = std::chrono::steady_clock;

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
  static Clock::time_point last_shown = Clock::now();
  winsize terminal{};
  const bool redraw = ::ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 1;
  if (Clock::now() - last_shown < std::chrono::milliseconds(redraw ? 100 : 10'000)) return;
  if (background != nullptr && background->is_behind()) return;
  last_shown = Clock::now();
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
