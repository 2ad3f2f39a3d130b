// How a run's owner gets to its dashboard.
#pragma once

#include <optional>
#include <string>

#include "common/run_dir.h"

namespace drover {

// Empty if there is none, or it is somebody else's.
std::optional<std::string> ReadToken(const RunDir& run);

// The run's token, which the first call makes. If that cannot be done, one that is stored nowhere.
std::string EnsureToken(const RunDir& run);

// It follows from the run's path, so a tunnel and a browser's tab outlast a restart.
int UsualPort(const RunDir& run);

// Lines that tell someone on another machine how to reach `port` on `host`.
std::string TunnelHint(const std::string& host, int port);

// The same for a Slurm job, whose dashboard must first be started on `login_host`.
std::string LoginNodeHint(const RunDir& run, const std::string& login_host);

}  // namespace drover
