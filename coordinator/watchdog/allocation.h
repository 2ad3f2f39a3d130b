// Carries a run past the end of its Slurm job, by requeueing the job or submitting a successor.
#pragma once

#include <optional>
#include <string>
#include <utility>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/run_dir.h"

namespace drover {

// The Slurm job that this process runs in. Outside Slurm there is no time limit, and the methods do
// nothing. Not thread-safe.
class Allocation {
 public:
  // `series` names the attempts of this command, which a successor job continues. The run needs
  // `margin_seconds` before the time limit to save and stop. `clock` must outlive this object.
  Allocation(RunDir run, std::string series, double margin_seconds, SlurmClient slurm,
             MonotonicClock& clock)
      : run_(std::move(run)),
        series_(std::move(series)),
        margin_seconds_(margin_seconds),
        slurm_(std::move(slurm)),
        clock_(clock) {}

  // Whether the time limit is no more than the margin away. This backs up Slurm's warning signal,
  // which can go missing. It may be called often, because it queries Slurm only every five minutes
  // and when the margin is due to begin.
  bool IsNearlyOver();

  // Requeues the job or, where that is forbidden, submits a successor that starts when this job
  // ends. Slurm may then kill this process. It retries for five minutes while Slurm fails. It does
  // nothing if the user stopped the run or cancelled the job, or if an earlier call succeeded.
  absl::Status Continue();

  // Calls Continue if Slurm is already ending the job, and prints any failure. Only the first call
  // does anything.
  void ContinueIfEnding();

  // Cancels the job to free its nodes, unless it has been requeued. The standby needs this, because
  // the batch script, whose exit would end the job, was lost with its node.
  absl::Status Release();

 private:
  // Makes one try at Continue, given what Slurm now says of the job.
  absl::Status ContinueFrom(const slurm::JobInfo& info);

  RunDir run_;
  std::string series_;
  double margin_seconds_;
  SlurmClient slurm_;
  MonotonicClock& clock_;
  std::optional<slurm::JobRun> job_ = slurm::OwnJob();
  Stopwatch since_query_{clock_};
  double query_interval_ = 0;  // Seconds from IsNearlyOver's last query of Slurm to its next.
  bool checked_if_ending_ = false;
  bool next_job_decided_ = false;  // Whether Continue has requeued, resubmitted or ended the run.
  bool requeued_ = false;
};

}  // namespace drover
