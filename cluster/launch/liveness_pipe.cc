#include "cluster/launch/liveness_pipe.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "common/host.h"

namespace drover {
namespace {

// This environment variable gives the child the file descriptor of the pipe's write end.
constexpr const char* kPipeVariable = "DROVER_LIVENESS_FD";

// A real child process. It owns `pipe`, the non-blocking read end of the child's liveness pipe.
class PipedProcess final : public WatchedProcess {
 public:
  PipedProcess(std::unique_ptr<Process> process, int pipe)
      : process_(std::move(process)), pipe_(pipe) {}
  PipedProcess(const PipedProcess&) = delete;
  PipedProcess& operator=(const PipedProcess&) = delete;
  ~PipedProcess() override { ::close(pipe_); }

  std::optional<int> Wait(double seconds) override { return process_->Wait(seconds); }
  void Signal(int signal) override { process_->Signal(signal); }

  bool TakeHeartbeats() override {
    std::array<char, 4096> heartbeats{};
    return ::read(pipe_, heartbeats.data(), heartbeats.size()) > 0;
  }

 private:
  std::unique_ptr<Process> process_;
  int pipe_;
};

}  // namespace

LivenessPipe::LivenessPipe(double stuck_seconds) {
  int pipe = 0;
  if (!absl::SimpleAtoi(GetEnv(kPipeVariable), &pipe)) return;
  // The pipe is not passed on to this process's own children.
  ::unsetenv(kPipeVariable);
  ::fcntl(pipe, F_SETFD, FD_CLOEXEC);
  sender_ = std::jthread([=, this](const std::stop_token& stop) {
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
  const auto [read_end, write_end] = ends;
  ::fcntl(read_end, F_SETFD, FD_CLOEXEC);
  absl::StatusOr<std::unique_ptr<Process>> process = Process::Start(
      std::move(command), {.variables = {absl::StrCat(kPipeVariable, "=", write_end)}});
  ::close(write_end);
  if (process.ok()) return std::make_unique<PipedProcess>(*std::move(process), read_end);
  ::close(read_end);
  return process.status();
}

}  // namespace drover
