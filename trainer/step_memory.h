// The host memory that a worker needs for its examples, which grows with global_batch.
#pragma once

#include <cstdint>

#include "common/job/job.pb.h"
#include "common/status.h"

namespace drover {

inline constexpr const char* kStepMemoryRemedy =
    "A worker holds its examples for several steps. Lower global_batch, or use more nodes.";

// Refuses a job whose steps after `resume_step` cannot be prepared in `bytes` for each worker.
absl::Status CheckStepsFit(const Job& job, int64_t resume_step, int workers, int64_t bytes);

// What each of the `local_workers` on this host can take, within `ulimit -v` too.
int64_t HostBytesPerWorker(int local_workers);

}  // namespace drover
