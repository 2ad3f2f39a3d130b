#pragma once

#include <vector>

#include "coordinator/rpc/protocol.pb.h"
#include "dataloader/dataset.h"
#include "trainer/objective/objective.h"

namespace drover {

// What the model puts in one blank of each of a few held-out examples, which are the same at every
// evaluation of a length.
absl::StatusOr<std::vector<FilledBlank>> FillHeldoutBlanks(const Job& job, int64_t step,
                                                           const Dataset& data,
                                                           Objective& objective);

}  // namespace drover
