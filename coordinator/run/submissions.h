// The Slurm jobs that were submitted for a run. Only the newest can be live.
#pragma once

#include <optional>
#include <string>

#include "cluster/slurm/slurm.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

struct LiveJob {
  slurm::JobInfo info;
  std::string series;
};

inline Path BatchScriptOf(const RunDir& run) { return run.slurm() / "job.sbatch"; }

absl::StatusOr<std::optional<Submission>> NewestSubmission(const RunDir& run);

// The newest submission, unless it has ended. Asks Slurm only if there is one.
absl::StatusOr<std::optional<LiveJob>> FindLiveJob(const RunDir& run);

// Submits the run's batch script as the job that follows the first `earlier`, and returns its id.
// If another process got there first, the job is cancelled again and the result is AlreadyExists.
absl::StatusOr<std::string> SubmitRun(const RunDir& run, int earlier, const std::string& series,
                                      const CommandLine& sbatch_flags = {});

}  // namespace drover
