// Keeps a launch on one machine off the network. mpirun listens on every interface, and has no
// setting against that, so it is started with a small library that replaces bind.
#pragma once

#include <string>
#include <vector>

#include "common/status.h"

namespace drover {

// NAME=VALUE for a child's environment. They hold while this process lives.
absl::StatusOr<std::vector<std::string>> LoopbackOnlyVariables();

}  // namespace drover
