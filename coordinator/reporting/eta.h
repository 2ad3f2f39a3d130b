// Estimates how much training time a run has left, for the terminal and the dashboard.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"

namespace drover {

// Returns the seconds that the steps after `step` will take. `step_seconds` is the time of one step
// in the phase of `step`; the steps of later phases are scaled by their length times global batch.
double SecondsLeft(const Job& job, int64_t step, double step_seconds);

}  // namespace drover
