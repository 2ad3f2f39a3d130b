#include "cluster/launch/installation.h"

namespace drover {

Path OwnProgram() {
  static const Path* const path = new Path(Absolute("/proc/self/exe"));  // Before any rebuild.
  return *path;
}

Path WorkerProgram() { return OwnProgram().replace_filename("drover-worker"); }

std::optional<Path> BundledPrefix() {
  const Path link = OwnProgram().replace_filename(kBundledPrefixName);
  return IsFolder(link) ? std::optional(Absolute(link)) : std::nullopt;
}

Path EnvironmentPrefix() { return BundledPrefix().value_or(DROVER_PREFIX); }

Path MpiPrefix() { return BundledPrefix().value_or(DROVER_MPI_PREFIX); }

bool IsCudaBuild() { return DROVER_IS_CUDA_BUILD; }

}  // namespace drover
