// The coordinator's outer loop, which launches the workers again and again until the run ends.
#pragma once

#include <string>

#include "cluster/launch/launcher.h"
#include "cluster/launch/liveness_pipe.h"
#include "coordinator/resume/resume.h"

namespace drover {

// Starts or resumes the run, and keeps it going: after a failure it launches the workers again from
// the newest whole checkpoint, and after divergence it rolls back. `series` names all the attempts
// that follow from one `drover train` or `drover submit`, which share a retry count and a stop
// request.
//
// Returns OK once the last step is saved, and Stopped after a stop signal or a stop request. A
// request that does not fit the run directory is refused before anything is written. No worker is
// left running when it returns.
absl::Status Supervise(const RunRequest& request, Launcher launcher, const std::string& series,
                       LivenessPipe& liveness);

}  // namespace drover
