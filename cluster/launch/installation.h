// Where this build's other parts are.
#pragma once

#include "common/files.h"

namespace drover {

Path OwnProgram();

// drover-worker, which stands beside the running program.
Path WorkerProgram();

// The conda environment that this program was built against.
Path EnvironmentPrefix();

bool IsCudaBuild();

}  // namespace drover
