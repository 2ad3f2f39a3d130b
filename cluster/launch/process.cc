#include "cluster/launch/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <thread>

#include "common/stopwatch.h"

namespace drover {
namespace {

std::vector<char*> Argv(CommandLine& command) {
  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  return argv;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Process>> Process::Start(CommandLine command, const Path& log) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  if (!log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0666);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  }
  // Unlike fork, posix_spawn is safe while gRPC has threads running.
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, command[0].c_str(), &actions, &attributes, Argv(command).data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return Failure("cannot start %s: %s", command[0], std::strerror(error));
  return std::make_unique<Process>(pid);
}

std::optional<int> Process::Wait(double seconds) {
  for (const Stopwatch waited; !exit_code_;) {
    int status = 0;
    const pid_t result = ::waitpid(pid_, &status, WNOHANG);
    if (result != 0) {
      exit_code_ = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    } else if (waited.seconds() >= seconds) {
      break;
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  return exit_code_;
}

void Process::Terminate() {
  for (const int signal : {SIGTERM, SIGKILL}) {
    if (Wait(0)) return;
    ::kill(pid_, signal);
    Wait(10);
  }
}

absl::Status Exec(CommandLine command) {
  ::execv(command[0].c_str(), Argv(command).data());
  return Failure("cannot start %s: %s", command[0], std::strerror(errno));
}

}  // namespace drover
