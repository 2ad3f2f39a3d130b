#include "cluster/launch/installation.h"

#include <cstdlib>

namespace drover {
namespace {

// A bundled prefix has no MPI if Drover was built against the cluster's own.
bool HasMpi(const Path& prefix) { return Exists(prefix / "bin/mpirun"); }

}  // namespace

Path OwnProgram() {
  // The link is resolved only once, because it stops naming the file if a rebuild replaces that.
  static const Path* const path = new Path(Absolute("/proc/self/exe"));
  return *path;
}

Path WorkerProgram() { return OwnProgram().replace_filename("drover-worker"); }

std::optional<Path> BundledPrefix() {
  const Path link = OwnProgram().replace_filename(kBundledPrefixName);
  return IsFolder(link) ? std::optional(Absolute(link)) : std::nullopt;
}

Path EnvironmentPrefix() { return BundledPrefix().value_or(DROVER_PREFIX); }

Path MpiPrefix() {
  const std::optional<Path> prefix = BundledPrefix();
  return prefix && HasMpi(*prefix) ? *prefix : Path(DROVER_MPI_PREFIX);
}

// The pinned MPI is installed beside the other libraries.
bool UsesSiteMpi() {
  return Path(DROVER_MPI_PREFIX).parent_path() != Path(DROVER_PREFIX).parent_path();
}

void AnnounceBundledPrefix() {
  const std::optional<Path> prefix = BundledPrefix();
  if (!prefix) return;
  ::setenv("SSL_CERT_FILE", (*prefix / "etc/cacert.pem").c_str(), /*overwrite=*/0);
  if (!HasMpi(*prefix)) return;
  for (const char* name : {"OPAL_PREFIX", "PRTE_PREFIX", "PMIX_PREFIX"}) {
    ::setenv(name, prefix->c_str(), /*overwrite=*/1);
  }
  ::setenv("OMPI_PRTERUN", (*prefix / "bin/prterun").c_str(), /*overwrite=*/1);
}

bool IsCudaBuild() { return DROVER_IS_CUDA_BUILD; }

}  // namespace drover
