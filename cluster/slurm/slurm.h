// Slurm, through its own commands. Each call has a deadline, and loads the controller: do not poll.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/process.h"

namespace drover::slurm {

// One run of a job's script. A requeue keeps the id and adds a restart.
struct JobRun {
  std::string id;
  int restarts = 0;

  bool operator==(const JobRun&) const = default;
};

// The one that this process is part of.
std::optional<JobRun> OwnJob();

struct JobInfo {
  JobRun run;
  std::string state;   // PENDING, RUNNING, COMPLETING and so on.
  std::string reason;  // Why it is pending, or ending.
  bool may_requeue = false;
  bool preempted = false;
  std::optional<int64_t> seconds_left;  // Empty without a time limit.
  int64_t queued_seconds = 0;           // From its submission or requeue to its start.
  std::string nodes;                    // Such as "n[1-4]".

  bool is_pending() const;
  bool has_ended() const;
};

// Empty if Slurm does not know the job, as happens some minutes after its end.
absl::StatusOr<std::optional<JobInfo>> DescribeJob(const std::string& id);

// Reads a line of `scontrol show job --oneliner`.
JobInfo ParseJobInfo(std::string_view line);

// Reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
std::optional<int64_t> ParseSeconds(std::string_view time);

// The nodes that this process's job still has.
absl::StatusOr<std::vector<std::string>> OwnNodes();

// Refuses a machine that cannot submit jobs.
absl::Status CheckInstalled();

// Whether srun can start MPI programs.
absl::StatusOr<bool> HasPmix();

// Returns the job's id. `flags` override the script's own.
absl::StatusOr<std::string> Submit(const Path& script, const CommandLine& flags = {});

absl::Status Requeue(const std::string& id);
absl::Status Cancel(const std::string& id);

// Kills the job's steps that have one of `names`.
absl::Status KillSteps(const std::string& id, const std::vector<std::string>& names);

}  // namespace drover::slurm
