#pragma once

#include <optional>
#include <string>

#include "cluster/slurm/slurm.h"
#include "common/clock.h"
#include "common/run_dir.h"

namespace drover {

// The Slurm job that this process runs in, as seen by a run that needs longer than it lasts.
// Outside Slurm it never ends, and nothing continues it. Not thread-safe.
class Allocation {
 public:
  Allocation(RunDir run, std::string series, double margin_seconds)
      : run_(std::move(run)), series_(std::move(series)), margin_seconds_(margin_seconds) {}

  // Whether the time limit is less than the margin away. Slurm's warning signal can go missing, so
  // this goes by our own clock. Call it often: it asks Slurm seldom.
  bool IsNearlyOver();

  // Requeues the job, or where that is forbidden submits one that waits for it. Slurm may then end
  // this process. Does nothing if the user stopped the run or cancelled the job, or a second time.
  absl::Status Continue();

  // The same, but only if Slurm is already ending the job. Asks once, and prints any failure.
  void ContinueIfEnding();

  // Gives the nodes back, unless the job has been requeued. For when no batch script is left whose
  // end would do that.
  absl::Status Release();

 private:
  absl::Status ContinueFrom(const slurm::JobInfo& info);

  RunDir run_;
  std::string series_;
  double margin_seconds_;
  std::optional<slurm::JobRun> job_ = slurm::OwnJob();
  Stopwatch since_asked_;
  double next_question_ = 0;  // In seconds since the last.
  bool asked_if_ending_ = false;
  bool settled_ = false;  // Whether the run goes on has been decided, and acted on.
  bool requeued_ = false;
};

}  // namespace drover
