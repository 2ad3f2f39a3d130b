// If the node that runs the batch script is lost, a job with --no-kill idles until its time limit,
// because the watchdog and the coordinator died with the node. So the watchdog starts a standby on
// another node: a second watchdog, which waits to take over.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/process.h"
#include "common/run_dir.h"

namespace drover {

// The active watchdog's handle on its standby, which runs as a Slurm step. It does nothing outside
// a Slurm job of several nodes. Not thread-safe.
class Standby {
 public:
  // Starts the standby's srun, with the contract of Process::Start.
  using Starter = std::function<absl::StatusOr<std::unique_ptr<Process>>(
      CommandLine command, const ProcessOptions& options)>;

  // `command` starts another watchdog for the run. Tries to start one are at least `retry_seconds`
  // apart. `clock` must outlive this object.
  Standby(const RunDir& run, CommandLine command, double retry_seconds, SlurmClient slurm,
          const MonotonicClock& clock, Starter start)
      : log_(run.logs() / "deputy.log"),  // Users' scripts rely on this name.
        command_(std::move(command)),
        retry_seconds_(retry_seconds),
        slurm_(std::move(slurm)),
        clock_(clock),
        start_(std::move(start)) {}

  // Starts a standby unless one is running. Call it often, so that one that ends is replaced.
  void Maintain();

  // Ends the standby. A later call of Maintain starts another.
  void Stop() { step_.reset(); }

 private:
  Path log_;
  CommandLine command_;
  double retry_seconds_;
  SlurmClient slurm_;
  const MonotonicClock& clock_;
  Starter start_;
  std::optional<Stopwatch> since_tried_;
  bool has_no_other_node_ = false;
  std::unique_ptr<Process> step_;  // The standby's srun.
};

// Whether Standby::Maintain started this process.
bool IsStandby();

// Blocks the standby process, and asks Slurm every `poll_seconds` whether the active watchdog's
// node is still in the job. Returns true once it is not, after redirecting this process's output to
// the job's log. Returns false after a stop signal.
bool WaitToTakeOver(const RunDir& run, double poll_seconds, const SlurmClient& slurm,
                    MonotonicClock& clock);

}  // namespace drover
