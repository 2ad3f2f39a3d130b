#include "common/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "common/clock.h"
#include "common/host.h"

namespace drover {
namespace {

constexpr double kKillTimeoutSeconds = 4;

std::vector<char*> Pointers(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& string : strings) pointers.push_back(string.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(const std::vector<std::string>& changes) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  for (const std::string& change : changes) {
    const std::string prefix = change.substr(0, change.find('=')) + "=";
    std::erase_if(variables, [&](const std::string& old) { return old.starts_with(prefix); });
    if (change.starts_with(prefix)) variables.push_back(change);
  }
  return variables;
}

// Restores the default action for SIGCHLD. A process can inherit an ignored SIGCHLD, with which the
// kernel discards children's exit codes.
void KeepExitCodes() {
  struct sigaction action{};
  ::sigaction(SIGCHLD, nullptr, &action);
  if (action.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
}

// A file in memory for a child's input or output. Unlike a pipe it never blocks its writer, and
// unlike a file on disk it works when the disk is full.
class MemoryFile {
 public:
  MemoryFile() = default;
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    if (is_open()) ::close(descriptor_);
  }

  bool is_open() const { return descriptor_ >= 0; }

  // A child can open this path too, until its exec closes the descriptor.
  Path path() const { return absl::StrCat("/proc/self/fd/", descriptor_); }

  bool Write(std::string_view text) const {
    return ::write(descriptor_, text.data(), text.size()) == std::ssize(text);
  }

 private:
  int descriptor_ = ::memfd_create("drover", MFD_CLOEXEC);
};

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Start(CommandLine command,
                                                        const ProcessOptions& options) {
  KeepExitCodes();
  std::array<int, 2> pipe = {-1, -1};
  if (options.pipe_output && ::pipe2(pipe.data(), O_CLOEXEC) != 0) {
    return FileError("capture the output of", command[0]);
  }
  const absl::Cleanup close_pipe = [&pipe] {
    for (const int end : pipe) {
      if (end >= 0) ::close(end);
    }
  };

  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  if (!options.log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, options.log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0666);
  }
  if (options.pipe_output) {
    posix_spawn_file_actions_adddup2(&actions, pipe[1], STDOUT_FILENO);
  } else if (!options.log.empty()) {
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, options.input.c_str(), O_RDONLY, 0);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  std::vector<std::string> variables = EnvironmentWith(options.variables);
  // Unlike fork, posix_spawn is safe while gRPC has threads running.
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes,
                                 Pointers(command).data(), Pointers(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot start " + command[0]);
  auto process = std::make_unique<Process>(pid);
  process->output_pipe_ = std::exchange(pipe[0], -1);
  return process;
}

Process::~Process() {
  Terminate();
  if (output_pipe_ >= 0) ::close(output_pipe_);
}

std::optional<int> Process::Wait(double seconds) {
  for (const Stopwatch waited; !exit_code_;) {
    int status = 0;
    const pid_t result = ::waitpid(pid_, &status, WNOHANG);
    if (result < 0) {
      // Something else has reaped the child. An unknown exit code must not count as success.
      exit_code_ = 1;
    } else if (result > 0) {
      exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (waited.seconds() >= seconds) {
      break;
    } else {
      // Polling is frequent at first, so that a child that is about to exit causes no delay.
      SleepFor(std::clamp(waited.seconds(), 0.001, 0.02));
    }
  }
  return exit_code_;
}

void Process::Signal(int signal) {
  if (!Wait(0)) ::kill(pid_, signal);
}

void Process::KillGroup() {
  if (!Wait(0)) ::killpg(pid_, SIGKILL);
}

void Process::Terminate() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    Signal(signal);
    Signal(SIGCONT);  // A stopped child does not act on SIGTERM until it is continued.
    Wait(kKillTimeoutSeconds);
  }
}

absl::StatusOr<std::string> RunForOutput(const CommandLine& command, double seconds,
                                         std::vector<std::string> variables) {
  const MemoryFile log;
  if (!log.is_open()) return FileError("capture the output of", command[0]);
  ASSIGN_OR_RETURN(const auto process, Process::Start(command, {log.path(), std::move(variables)}));
  const std::optional<int> code = process->Wait(seconds);
  process->Signal(SIGKILL);
  ASSIGN_OR_RETURN(std::string output, ReadFile(log.path()));
  absl::StripAsciiWhitespace(&output);
  if (!code) {
    return Failure("%s did not answer in %g seconds%s%s", command[0], seconds,
                   output.empty() ? "" : ": ", output);
  }
  if (code != 0) return Failure("%s failed: %s", command[0], output);
  return output;
}

absl::Status RunShellLine(const std::string& line, std::string_view input, double seconds) {
  const MemoryFile source;
  const MemoryFile log;
  if (!source.Write(input) || !log.is_open()) return FileError("start", "bash");
  std::optional<int> code = 128 + SIGTERM;
  // SIGTERM can end the shell only before its trap is set, and so before `line` has begun.
  for (int tries = 0; tries < 2 && code == 128 + SIGTERM; ++tries) {
    ASSIGN_OR_RETURN(const auto shell, Process::Start({"bash", "-c", "trap '' TERM; " + line},
                                                      {.log = log.path(), .input = source.path()}));
    code = shell->Wait(seconds);
    shell->KillGroup();
  }
  if (!code) return Failure("it did not end in %g seconds", seconds);
  if (code == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string output, ReadFile(log.path()));
  absl::StripAsciiWhitespace(&output);
  return Failure("exit code %d%s%s", *code, output.empty() ? "" : ": ",
                 output.substr(output.rfind('\n') + 1));
}

Subreaper::Subreaper() : spared_(ChildProcesses()) { ::prctl(PR_SET_CHILD_SUBREAPER, 1); }

void Subreaper::KillAll() const {
  // The children of a killed process become this process's children, so repeat until none is left.
  for (const Stopwatch waited; waited.seconds() < kKillTimeoutSeconds; SleepFor(0.01)) {
    std::vector<int> children = ChildProcesses();
    std::erase_if(children, [this](int pid) { return std::ranges::count(spared_, pid) > 0; });
    if (children.empty()) return;
    for (const int pid : children) {
      ::kill(pid, SIGKILL);
      ::waitpid(pid, nullptr, WNOHANG);
    }
  }
}

absl::Status Exec(CommandLine command) {
  ::execv(command[0].c_str(), Pointers(command).data());
  return Failure("cannot start %s: %s", command[0], std::strerror(errno));
}

}  // namespace drover
