// Starts, waits for and kills child processes.
#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/files.h"

namespace drover {

// A program and its arguments. They are passed as they are, without a shell.
using CommandLine = std::vector<std::string>;

// Where a child process writes, and what its environment is.
struct ProcessOptions {
  // A file to which the child's standard output and standard error are appended. The child then
  // reads `input` and has a process group of its own, so that Ctrl-C reaches only this process.
  // Without a log, the child shares this process's terminal.
  Path log;
  // Changes to the environment: NAME=VALUE sets a variable, and NAME removes it.
  std::vector<std::string> variables;
  // Sends the child's standard output into a pipe, which Process::TakeOutputPipe returns. `log`
  // then receives only standard error, and the child keeps this process's input and process group.
  bool pipe_output = false;
  Path input = "/dev/null";  // What a child with a `log` and no `pipe_output` reads.
};

// A running child process. The destructor terminates the child. Not thread-safe.
class Process {
 public:
  // Starts command[0], which is looked for on PATH. Returns NotFound if there is no such program.
  static absl::StatusOr<std::unique_ptr<Process>> Start(CommandLine command,
                                                        const ProcessOptions& options = {});

  explicit Process(pid_t pid) : pid_(pid) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  // Returns the descriptor from which to read the output of a child started with `pipe_output`. The
  // caller must close it, and may call this only once.
  int TakeOutputPipe() { return std::exchange(output_pipe_, -1); }

  // Waits up to `seconds` for the child to end. Returns its exit code, or 128 plus the number of
  // the signal that killed it, or nullopt if it is still running.
  std::optional<int> Wait(double seconds);

  // Sends `signal` to the child, unless the child has ended.
  void Signal(int signal);

  // Sends SIGKILL to the child's process group, unless the child has ended.
  void KillGroup();

  // Sends SIGTERM, and SIGKILL if the child is still running four seconds later.
  void Terminate();

 private:
  pid_t pid_;
  int output_pipe_ = -1;
  std::optional<int> exit_code_;
};

// Runs `command` to its end, and returns its standard output and standard error together, without
// whitespace at either end. Returns Failure, with that output, if the command takes more than
// `seconds` or exits with a code other than 0, and NotFound if there is no such program.
// `variables` are as in ProcessOptions.
absl::StatusOr<std::string> RunForOutput(const CommandLine& command, double seconds,
                                         std::vector<std::string> variables = {});

// Runs a user's `line` in bash, with `input` on its standard input. Returns Failure, with the last
// line of its output, if it exits with a code other than 0. After `seconds`, it is killed with all
// that it has started. It ignores SIGTERM, which Slurm sends to every process of an ending job.
absl::Status RunShellLine(const std::string& line, std::string_view input, double seconds);

// Makes this process adopt its orphaned descendants (PR_SET_CHILD_SUBREAPER), so that it can kill
// the workers that a dead launcher leaves behind.
class Subreaper {
 public:
  Subreaper();

  // Kills every descendant, except the children that existed before this object. It also reaps
  // them, so no Process object for one of them may still be in use.
  void KillAll() const;

 private:
  // The children that existed before this object, such as the `tee` of a shell that ran `exec`.
  std::vector<int> spared_;
};

// Replaces this process with `command`. Returns only if that fails.
absl::Status Exec(CommandLine command);

}  // namespace drover
