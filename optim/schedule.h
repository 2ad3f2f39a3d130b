#pragma once

#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// Linear warm-up, then polynomial decay to zero: over the step's phase, or over the whole run if
// the job sets schedule.learning_rate. Each of schedule.restarts ends such a decay. From there the
// rate rises to its peak over a tenth of the steps that follow, and decays again. Steps count
// from 1.
double LearningRate(const Job& job, int64_t step);

}  // namespace drover
