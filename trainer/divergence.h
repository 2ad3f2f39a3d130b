// Tells a run that has gone wrong from one that has had a few bad steps.
#pragma once

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/status.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Adds a step to `state`. A step is suspect if it was skipped, or if its loss is far above those of
// the phase's recent good steps. Returns Diverged after too many suspect steps in a row, or if the
// job ends on them.
absl::Status WatchForDivergence(const Job& job, const StepReport& step, TrainerState& state);

}  // namespace drover
