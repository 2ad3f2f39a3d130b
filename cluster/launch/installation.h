// Finds the files that belong with the running program: the worker, the libraries and MPI.
#pragma once

#include <optional>

#include "common/files.h"

namespace drover {

// Returns the absolute path of the running program.
Path OwnProgram();

// Returns the path of drover-worker, which is in the same folder as the running program.
Path WorkerProgram();

// An installed or unpacked copy of Drover finds its libraries and MPI through a link of this name
// in the running program's folder.
inline constexpr const char* kBundledPrefixName = "drover-prefix";

// Returns the folder that the "drover-prefix" link points to, or nothing if there is no such link.
std::optional<Path> BundledPrefix();

// Returns the prefix of Drover's libraries: the bundled one, or else the one it was built against.
Path EnvironmentPrefix();

// Returns MPI's prefix: the bundled one if that has mpirun, or else the one Drover was built
// against.
Path MpiPrefix();

// Whether Drover was built against the cluster's own MPI, with DROVER_MPI.
bool UsesSiteMpi();

// If there is a bundled prefix, sets the environment variables through which OpenSSL and Open MPI
// find their files in it, for this process and its children. Call it before any thread
// starts, because setenv is not thread-safe.
void AnnounceBundledPrefix();

bool IsCudaBuild();

}  // namespace drover
