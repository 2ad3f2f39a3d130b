// The watchdog is the process that `drover train --unattended`, and so a batch script, starts. It
// keeps a coordinator running, and carries the run from one Slurm allocation to the next.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "cluster/launch/liveness_pipe.h"
#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/job/job.pb.h"
#include "common/process.h"
#include "common/run_dir.h"
#include "coordinator/watchdog/standby.h"

namespace drover {

// The run to watch, and the commands that start its processes.
struct WatchdogRequest {
  RunDir run;
  std::string series;         // Names all attempts of this command, across restarts and requeues.
  Job job;                    // Only its timeouts and recovery limits are read.
  CommandLine first_command;  // Starts the coordinator on the user's job file.
  // Starts the coordinator on the run's own job.yaml, which exists once an attempt has been made.
  CommandLine later_command;
  CommandLine standby_command;     // Starts another watchdog for the run.
  double save_margin_seconds = 0;  // How long before Slurm's time limit to stop the coordinator.
};

// The watchdog's access to time, Slurm and child processes. Tests replace these with fakes.
struct WatchdogEnvironment {
  MonotonicClock* clock = &RealClock();
  SlurmClient slurm = SlurmClient();
  std::function<absl::StatusOr<std::unique_ptr<WatchedProcess>>(CommandLine)> start_coordinator =
      WatchedProcess::Start;
  Standby::Starter start_standby = Process::Start;
};

// Runs the coordinator, and restarts it if it dies or freezes. In a Slurm job, it also stops the
// coordinator ahead of the time limit and has the run go on in a later allocation, unless the run
// finished, failed, or was stopped or cancelled by its user. Returns a status with the last
// coordinator's exit code, or an error if the watchdog itself gives up.
absl::Status RunWatchdog(const WatchdogRequest& request,
                         const WatchdogEnvironment& environment = {});

}  // namespace drover
