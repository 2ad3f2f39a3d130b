// Carries a run past the end of its Slurm job, by requeueing the job or handing over to a
// successor.
#pragma once

#include <optional>
#include <string>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/run_dir.h"
#include "coordinator/watchdog/successor.h"

namespace drover {

// The Slurm job that this process runs in. Outside Slurm there is no time limit, and the methods do
// nothing. Not thread-safe.
class Allocation {
 public:
  // `series` names the attempts of this command, which a successor job continues. The run needs
  // `margin_seconds` before the time limit to save and stop. `clock` must outlive this object.
  Allocation(RunDir run, std::string series, double margin_seconds, SlurmClient slurm,
             MonotonicClock& clock);

  // Returns whether this job should train, which a successor that is not needed should not. Fails
  // if `max_idle` allocations in a row have ended before their first attempt.
  absl::StatusOr<bool> Begin(int max_idle);

  // Whether this process runs in a Slurm job whose controller does not answer.
  bool IsControllerDown() const;

  // Queues the successor, unless that is done. Call it often while the run trains.
  void MaintainSuccessor();

  // Whether Slurm is ending the job, or the time limit is no more than the margin away. This backs
  // up Slurm's signals, which can go missing. It may be called often, because it queries Slurm only
  // every five minutes and when the margin is due to begin.
  bool IsNearlyOver();

  // Whether a warning signal that has just come is too early. Slurm warns a job at its start if the
  // margin is longer than the whole time limit.
  bool IsWarningPremature();

  // Requeues the job or, where that is forbidden, hands over to the successor. Slurm may then kill
  // this process. It waits for a controller that is down, and retries for five minutes while Slurm
  // refuses. It ends the run instead if the user stopped it or cancelled the job. It does nothing
  // if an earlier call succeeded.
  absl::Status Continue();

  // Calls Continue if Slurm is already ending the job, and prints any failure. Only the first call
  // does anything.
  void ContinueIfEnding();

  // Makes sure that no further job follows, because the run has finished or failed.
  void End();

  // If Slurm has taken this process's node out of the job, waits for the job's end and returns
  // true. The standby then runs the job, which the exit of the batch script would end.
  bool WaitIfReplaced();

  // Cancels the job to free its nodes, unless it has been requeued. The standby needs this, because
  // the batch script, whose exit would end the job, was lost with its node.
  absl::Status Release();

 private:
  // Returns nothing outside Slurm, or if Slurm does not answer.
  std::optional<slurm::JobInfo> Describe() const;

  // Makes one try at Continue, given what Slurm now says of the job.
  absl::Status ContinueFrom(const slurm::JobInfo& info);

  // Keeps the attempt or the allocation from counting against the run, if Slurm is preempting or
  // requeueing the job by itself.
  void RecordPreemption();

  RunDir run_;
  std::string series_;
  double margin_seconds_;
  SlurmClient slurm_;
  MonotonicClock& clock_;
  std::optional<slurm::JobRun> job_ = slurm::OwnJob();
  Successor successor_;
  const Stopwatch age_{clock_};
  Stopwatch since_query_{clock_};
  double query_interval_ = 0;  // Seconds from IsNearlyOver's last query of Slurm to its next.
  bool expects_premature_warning_ = false;
  bool checked_if_ending_ = false;
  bool has_asked_for_requeue_ = false;
  bool has_recorded_preemption_ = false;
  bool next_job_decided_ = false;  // Whether the run has been requeued, handed over or ended.
  bool requeued_ = false;
};

}  // namespace drover
