#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/files.h"

namespace drover {

// A program to run. No shell ever reads the arguments.
using CommandLine = std::vector<std::string>;

// A child process that does not outlive this object.
class Process {
 public:
  // With a `log`, the child writes there and has a process group of its own, so that Ctrl-C reaches
  // only this process. Without one, it shares the terminal.
  static absl::StatusOr<std::unique_ptr<Process>> Start(CommandLine command, const Path& log = {});

  explicit Process(pid_t pid) : pid_(pid) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Terminate(); }

  // The exit code, or 128 plus the signal, if the child ends within `seconds`.
  std::optional<int> Wait(double seconds);

  // SIGTERM, then SIGKILL if that is not enough.
  void Terminate();

 private:
  pid_t pid_;
  std::optional<int> exit_code_;
};

// Replaces this process with `command`. Returns only if that fails.
absl::Status Exec(CommandLine command);

}  // namespace drover
