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

struct ProcessOptions {
  // With a log, the child writes there and has a process group of its own, so that Ctrl-C reaches
  // only this process. Without one, it shares the terminal.
  Path log;
  // Changes to the environment: NAME=VALUE sets a variable, and NAME removes it.
  std::vector<std::string> variables;
};

// A child process that does not outlive this object.
class Process {
 public:
  // Looks for command[0] on PATH. NotFound if there is no such program.
  static absl::StatusOr<std::unique_ptr<Process>> Start(CommandLine command,
                                                        const ProcessOptions& options = {});

  explicit Process(pid_t pid) : pid_(pid) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { Terminate(); }

  // The exit code, or 128 plus the signal, if the child ends within `seconds`.
  std::optional<int> Wait(double seconds);

  // Does nothing once the child has ended.
  void Signal(int signal);

  // SIGTERM, then SIGKILL if that is not enough.
  void Terminate();

 private:
  pid_t pid_;
  std::optional<int> exit_code_;
};

// Runs `command` to its end, and returns all that it printed, without space at either end. It is an
// error if the command takes more than `seconds`, and one that quotes the output if it fails.
// NotFound if there is no such program. `variables` are as in ProcessOptions.
absl::StatusOr<std::string> RunForOutput(const CommandLine& command, double seconds,
                                         std::vector<std::string> variables = {});

// Makes this process inherit the descendants of its children, so that none can be left behind.
class Subreaper {
 public:
  Subreaper();

  // Kills every descendant, except those that were there before this object. No Process that it
  // could reach may still be in use.
  void KillAll() const;

 private:
  std::vector<int> spared_;  // Such as the `tee` of a shell that this process replaced.
};

// Replaces this process with `command`. Returns only if that fails.
absl::Status Exec(CommandLine command);

}  // namespace drover
