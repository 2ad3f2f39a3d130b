// Facts about the machine that this process runs on.
#pragma once

#include <string>

namespace drover {

std::string HostName();

// The cores that this process may use: its affinity mask, capped by a container's CPU quota.
int UsableCores();

// The NVIDIA GPUs that this process may use, found without loading CUDA.
int VisibleGpus();

}  // namespace drover
