// What a batch script runs: the process that looks after the coordinator, and after the Slurm job.
#pragma once

#include <string>

#include "common/job/job.pb.h"
#include "common/process.h"
#include "common/run_dir.h"

namespace drover {

struct WatchdogRequest {
  RunDir run;
  std::string series;
  Job job;  // For its timeouts and limits.
  // How to start the coordinator: at first, and once the run directory has its own job file.
  CommandLine first_command;
  CommandLine later_command;
  CommandLine standby_command;  // How to start another guard for the run.
  double save_margin_seconds = 0;
};

// Runs the coordinator, and starts it again if it dies or freezes. In a Slurm job, it also stops
// the coordinator ahead of the time limit, and has the run go on in a later allocation unless it
// finished, failed, or was stopped or cancelled by its user. Ends as the last coordinator did.
absl::Status Guard(const WatchdogRequest& request);

}  // namespace drover
