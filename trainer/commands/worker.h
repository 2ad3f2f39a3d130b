// The worker's side of `drover train`: sets up one rank and runs its training loop.
#pragma once

#include "common/run_dir.h"

namespace drover {

// Runs one rank of a training attempt, from initialising MPI to finalising it. An error is also
// reported to the coordinator, and the caller must then exit the process at once.
absl::Status RunWorker(const RunDir& run, int attempt, int workers);

}  // namespace drover
