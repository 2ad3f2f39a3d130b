#pragma once

#include "common/run_dir.h"

namespace drover {

// Runs one rank of a training attempt, from joining MPI to leaving it. A failure is also reported
// to the coordinator, and the process must then exit at once.
absl::Status RunWorker(const RunDir& run, int attempt, int workers);

}  // namespace drover
