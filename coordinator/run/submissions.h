// Submits a run's batch script to Slurm, and records each job in RUN/slurm/jobs/. Only the newest
// of a run's jobs can be queued or running.
#pragma once

#include <optional>
#include <string>

#include "cluster/slurm/slurm.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// A job of the run that is queued or running.
struct LiveJob {
  slurm::JobInfo info;
  std::string series;  // Names all attempts that follow from the same `drover submit`.
};

inline Path BatchScriptOf(const RunDir& run) { return run.slurm() / "job.sbatch"; }

// Returns nothing if the run was never submitted, or is only a copy of a run that was.
absl::StatusOr<std::optional<Submission>> NewestSubmission(const RunDir& run);

// Returns the run's newest job, unless it has ended or this machine has no Slurm. Slurm is queried
// only if the run has been submitted.
absl::StatusOr<std::optional<LiveJob>> FindLiveJob(const RunDir& run);

// Submits the run's batch script and returns the job's id. `earlier` is the number of submissions
// that the caller saw on record. If another process has recorded one since, the new job is
// cancelled again and the result is AlreadyExists.
absl::StatusOr<std::string> SubmitRun(const RunDir& run, int earlier, const std::string& series,
                                      const CommandLine& sbatch_flags = {},
                                      const SlurmClient& slurm = SlurmClient());

}  // namespace drover
