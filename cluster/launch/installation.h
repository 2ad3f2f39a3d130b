// Where this build's other parts are.
#pragma once

#include <optional>

#include "common/files.h"

namespace drover {

Path OwnProgram();

// drover-worker, which stands beside the running program.
Path WorkerProgram();

// A program that has left the machine it was built on finds its libraries and MPI through a link of
// this name beside it.
inline constexpr const char* kBundledPrefixName = "drover-prefix";
std::optional<Path> BundledPrefix();

// That, or else what this program was built against.
Path EnvironmentPrefix();
Path MpiPrefix();

// Sets the variables that tell the libraries of such a program, and of its children, where their
// files now are. Call it before any thread starts.
void AnnounceBundledPrefix();

bool IsCudaBuild();

}  // namespace drover
