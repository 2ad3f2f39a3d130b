// Detects divergence: a loss spike that lasts, or too many non-finite steps in a row.
#pragma once

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/status.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Updates the loss statistics and counters in `state` with one step. A step is suspect if it was
// skipped as non-finite, or if its loss is far above the phase's recent good losses. Returns
// Diverged after too many suspect steps in a row, or if the job ends on such steps.
absl::Status CheckForDivergence(const Job& job, const StepReport& step, TrainerState& state);

}  // namespace drover
