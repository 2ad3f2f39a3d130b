// The one rule for what a command changes in a run. An override, or a rollback's change, holds
// until the user gives that key a new value, on the command line or in the file. A value is not new
// if the previous command gave it too.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// A restart is Drover's own repetition of a command, with the run's job.yaml.
enum class Sender : uint8_t { kUser, kRestart };

struct MergedJob {
  JobFile file;
  RunSettings settings;           // To store. The caller fills in their `job`.
  std::vector<std::string> held;  // KEY=VALUE, where the command alone would give another value.
};

// Merges `command` with what holds in `run`, and writes nothing. A run that has neither a
// checkpoint nor a rollback starts afresh from a user's file.
absl::StatusOr<MergedJob> MergeWithRun(JobFile command, const RunDir& run, Sender sender);

// Whether the run has had a checkpoint or a rollback.
bool HasHistory(const RunDir& run);

}  // namespace drover
