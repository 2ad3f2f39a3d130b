// Where this build's other parts are.
#pragma once

#include <optional>

#include "common/files.h"

namespace drover {

// The absolute path of the running program.
Path OwnProgram();

// drover-worker, which stands beside the running program.
Path WorkerProgram();

// A program that has left the machine it was built on finds its libraries and MPI through a link of
// this name beside it.
inline constexpr const char* kBundledPrefixName = "drover-prefix";
std::optional<Path> BundledPrefix();

// The bundled prefix if it has them, or else the libraries or MPI that this was built against.
Path EnvironmentPrefix();
Path MpiPrefix();

// Sets the variables that tell the libraries of such a program, and of its children, where their
// files now are. Call it before any thread starts.
void AnnounceBundledPrefix();

bool IsCudaBuild();

}  // namespace drover
