// A heartbeat from a child process to its parent, over a pipe, so that slow storage cannot stop it.
#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include "common/clock.h"
#include "common/process.h"

namespace drover {

// The child's end. It does nothing unless a WatchedProcess started this process. Thread-safe.
class LivenessPipe {
 public:
  // Beats from a thread of its own, but only while Touch was called in the last `stuck_seconds`.
  // If the parent dies, this process gets a stop signal.
  explicit LivenessPipe(double stuck_seconds);

  void Touch() { touched_ = true; }

 private:
  std::atomic<bool> touched_ = true;
  std::jthread beater_;
};

// The parent's end.
class WatchedProcess {
 public:
  static absl::StatusOr<std::unique_ptr<WatchedProcess>> Start(CommandLine command);

  explicit WatchedProcess(int pipe) : pipe_(pipe) {}
  WatchedProcess(const WatchedProcess&) = delete;
  WatchedProcess& operator=(const WatchedProcess&) = delete;
  ~WatchedProcess();

  Process& process() { return *process_; }

  // The time since the last beat. Call it often: a longer gap between calls than a second is taken
  // for a suspension of the whole job, and counts as one.
  double SilentSeconds();

 private:
  int pipe_;
  std::unique_ptr<Process> process_;
  Stopwatch since_asked_;
  double silent_seconds_ = 0;
};

}  // namespace drover
