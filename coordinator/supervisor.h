#pragma once

#include <string>

#include "cluster/launch/launcher.h"
#include "cluster/launch/liveness_pipe.h"
#include "coordinator/resume/resume.h"

namespace drover {

// Starts or resumes the run, and keeps it going: after a failure it launches the workers again from
// the newest whole checkpoint, and after divergence it rolls back. `series` is as in orders.h.
//
// Returns OK once the last step is saved, and Stopped after a signal or an order. A request that
// does not fit the run directory is refused before anything is written. No worker outlives it.
absl::Status Supervise(const RunRequest& request, Launcher launcher, const std::string& series,
                       LivenessPipe& liveness);

}  // namespace drover
