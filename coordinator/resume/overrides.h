// Merges a command's job file and KEY=VALUE overrides with those of the run's earlier commands.
//
// There is one rule. A value from an override or a rollback stays in force ("is held") until the
// user gives that key a new value, on the command line or in the job file. A value is not new if
// the previous command gave it too, so repeating a command does not undo a rollback's changes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// Who issued a command: the user, or Drover itself when it restarts the run from its job.yaml.
enum class CommandSource : uint8_t { kUser, kRestart };

// The result of MergeWithRun.
struct MergedJob {
  JobFile file;          // The job to train.
  RunSettings settings;  // The run's new settings. The caller fills in `job` and stores them.
  // A "KEY=VALUE" for each held value that differs from what the command alone would give.
  std::vector<std::string> held;
};

// Applies the values held in `run` to `command`, without writing anything. If the run has neither a
// checkpoint nor a rollback, a user's job file starts afresh, and earlier overrides are dropped.
absl::StatusOr<MergedJob> MergeWithRun(JobFile command, const RunDir& run, CommandSource source);

// Returns whether the run has a checkpoint or a recorded rollback.
bool HasHistory(const RunDir& run);

}  // namespace drover
