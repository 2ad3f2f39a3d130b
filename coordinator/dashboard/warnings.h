// The warnings at the top of the dashboard, such as a straggler, a plateau or a nearly full disk.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"
#include "coordinator/dashboard/curves.h"
#include "coordinator/run/records.pb.h"

namespace drover::dashboard {

// Returns the run's active warnings, most urgent first, as an array of objects with a `kind` and a
// `message`. `free_bytes` is the free space on the disk that holds the run directory.
Json Warnings(const Job& job, const RunStatus& status, const Curves& curves, int64_t free_bytes);

}  // namespace drover::dashboard
