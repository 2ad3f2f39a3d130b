// Slurm can end a job in ways that leave the watchdog no chance to requeue it: an operator sets the
// batch node DOWN, or the time limit passes while the controller is down. So each job of
// `drover submit` keeps a successor queued, a second job that starts when the first has ended.
#pragma once

#include <string>
#include <utility>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/run_dir.h"

namespace drover {

// The successor of the job `own_job`, which this process runs in. Not thread-safe.
class Successor {
 public:
  // `clock` must outlive this object.
  Successor(RunDir run, std::string series, std::string own_job, SlurmClient slurm,
            const MonotonicClock& clock)
      : run_(std::move(run)),
        series_(std::move(series)),
        own_job_(std::move(own_job)),
        slurm_(std::move(slurm)),
        since_tried_(clock) {}

  // Returns false if this job is itself a successor, of a job that was ended on purpose. If it is a
  // successor that is needed, records it as the run's newest job.
  absl::StatusOr<bool> ShouldOwnJobTrain() const;

  // Queues the successor, unless that is done or this job is not one of `drover submit`. Call it
  // often. After a failure it tries again at growing intervals.
  void Maintain();

  // Makes the successor the run's newest job, and returns its id. Queues one if none is waiting.
  absl::StatusOr<std::string> HandOver();

  // Whether a later job of the run has been recorded, although this one's processes live on.
  bool HasReplacedOwnJob() const;

  // Cancels the successor, if there is one.
  void Withdraw();

 private:
  // Returns the successor on record if it is still pending, and otherwise queues and records one.
  absl::StatusOr<std::string> FindOrQueue() const;
  absl::Status RecordAsNewest(const std::string& id) const;

  RunDir run_;
  std::string series_;
  std::string own_job_;
  SlurmClient slurm_;
  std::string id_;  // Empty until Maintain has found or queued the successor.
  Stopwatch since_tried_;
  double retry_seconds_ = 0;
  bool has_warned_ = false;
};

}  // namespace drover
