#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/job/job.pb.h"

namespace drover {

// Which of the checkpoints at `steps`, in increasing order, to remove. It keeps the newest
// checkpoint.keep and, with checkpoint.keep_older, each phase's last and one for each doubling of
// age. Applied after every save, that leaves a number that grows with the logarithm of the steps.
std::vector<int64_t> CheckpointsToRemove(const Job& job, std::span<const int64_t> steps);

}  // namespace drover
