#pragma once

#include <cstdint>

#include "common/job/job.pb.h"
#include "coordinator/dashboard/curves.h"
#include "coordinator/run/records.pb.h"

namespace drover::dashboard {

// What a user should know of a run's health, in plain words: a list of `kind` and `message`.
// `free_bytes` are those of the run's disk.
Json Warnings(const Job& job, const RunStatus& status, const Curves& curves, int64_t free_bytes);

}  // namespace drover::dashboard
