#include "cluster/launch/installation.h"

namespace drover {

Path OwnProgram() {
  static const Path* const path = new Path(Absolute("/proc/self/exe"));  // Before any rebuild.
  return *path;
}

Path WorkerProgram() { return OwnProgram().replace_filename("drover-worker"); }

Path EnvironmentPrefix() { return DROVER_PREFIX; }

bool IsCudaBuild() { return DROVER_IS_CUDA_BUILD; }

}  // namespace drover
