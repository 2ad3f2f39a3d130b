// Each start of a run is a numbered attempt, claimed by creating its record exclusively. Only the
// newest may publish. This needs no file lock and compares no clocks.
#pragma once

#include <string>

#include "common/run_dir.h"

namespace drover {

// The number that a new attempt would get. Refuses a folder that holds something other than a run,
// and a run whose newest attempt is still alive on this host. Writes nothing.
absl::StatusOr<int> NextAttempt(const RunDir& run);

// Creates the run directory if need be. Fails if another process claimed `number` first.
absl::Status ClaimAttempt(const RunDir& run, int number, const std::string& address,
                          const std::string& token);

absl::Status CheckStillNewest(const RunDir& run, int number);

}  // namespace drover
