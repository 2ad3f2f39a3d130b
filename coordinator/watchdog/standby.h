// If the node that runs the batch script is lost, a job with --no-kill lives on with nobody in
// charge until its time limit. So a deputy waits on another node to take the guard's place.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/clock.h"
#include "common/process.h"
#include "common/run_dir.h"

namespace drover {

// The guard's side. It does nothing outside a Slurm job of several nodes. Not thread-safe.
class Standby {
 public:
  // `command` starts another guard. A missing deputy is replaced after at most `seconds`.
  Standby(const RunDir& run, CommandLine command, double seconds)
      : log_(run.logs() / "deputy.log"), command_(std::move(command)), seconds_(seconds) {}

  // Starts the deputy, or another if it has ended. Call it often.
  void Maintain();

  void Dismiss() { step_.reset(); }

 private:
  Path log_;
  CommandLine command_;
  double seconds_;
  std::optional<Stopwatch> since_tried_;
  bool alone_ = false;
  std::unique_ptr<Process> step_;
};

// The deputy's side: whether a Deputy started this process.
bool IsStandby();

// Asks Slurm every `seconds`. Returns true once the guard's node has left the job, with this
// process's output now going to the job's log; or false after a stop signal.
bool WaitToTakeOver(const RunDir& run, double seconds);

}  // namespace drover
