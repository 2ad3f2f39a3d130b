#pragma once

#include <functional>

#include "cli/flags/command.h"
#include "common/job/job_file.h"

namespace drover {

// A subcommand that makes a job of its own, which `drover submit` can queue as a run.
class TrainingCommand : public Command {
 public:
  // Is given the job and its run directory.
  using Starter = std::function<absl::Status(JobFile, const Path&)>;

  // Sets up what the job needs, and calls `start`. A `dry_run` leaves nothing behind.
  virtual absl::Status PrepareAndStart(bool dry_run, const Starter& start) const = 0;
};

}  // namespace drover
