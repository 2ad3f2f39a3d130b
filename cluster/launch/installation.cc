#include "cluster/launch/installation.h"

namespace drover {

Path WorkerProgram() { return Absolute("/proc/self/exe").replace_filename("drover-worker"); }

Path EnvironmentPrefix() { return DROVER_PREFIX; }

bool IsCudaBuild() { return DROVER_IS_CUDA_BUILD; }

}  // namespace drover
