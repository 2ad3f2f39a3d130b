#include "cluster/launch/liveness_pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/host.h"

namespace drover {
namespace {

constexpr const char* kPipeVariable = "DROVER_PULSE_FD";

}  // namespace

LivenessPipe::LivenessPipe(double stuck_seconds) {
  int pipe = 0;
  if (!absl::SimpleAtoi(Variable(kPipeVariable), &pipe)) return;
  ::unsetenv(kPipeVariable);
  ::fcntl(pipe, F_SETFD, FD_CLOEXEC);
  beater_ = std::jthread([=, this](const std::stop_token& stop) {
    for (Stopwatch untouched; !stop.stop_requested(); SleepFor(0.1)) {
      if (touched_.exchange(false)) untouched.Lap();
      if (untouched.seconds() < stuck_seconds && ::write(pipe, ".", 1) < 0 && errno == EPIPE) {
        ::kill(::getpid(), SIGTERM);
        return;
      }
    }
  });
}

absl::StatusOr<std::unique_ptr<WatchedProcess>> WatchedProcess::Start(CommandLine command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_NONBLOCK) != 0) return FileError("make a pipe for", command[0]);
  ::fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  auto watched = std::make_unique<WatchedProcess>(ends[0]);
  auto process = Process::Start(std::move(command),
                                {.variables = {absl::StrCat(kPipeVariable, "=", ends[1])}});
  ::close(ends[1]);
  ASSIGN_OR_RETURN(watched->process_, std::move(process));
  return watched;
}

WatchedProcess::~WatchedProcess() { ::close(pipe_); }

double WatchedProcess::SilentSeconds() {
  silent_seconds_ += std::min(since_asked_.Lap(), 1.0);
  std::array<char, 4096> beats{};
  if (::read(pipe_, beats.data(), beats.size()) > 0) silent_seconds_ = 0;
  return silent_seconds_;
}

}  // namespace drover
