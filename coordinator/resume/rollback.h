// Making rollbacks, and applying the recorded ones to a job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "artifacts/checkpoint/rollbacks.h"
#include "common/job/job_file.h"
#include "common/ranges.h"

namespace drover {

// Goes back to `to_step`, after which the data that `skipped_steps` have in `job` is passed over.
Rollback PlanRollback(const Job& job, int64_t to_step, Range skipped_steps);

// For a run that diverged over `suspect_steps`: goes back to its newest whole checkpoint from
// before the cause. If divergence is recurring, returns Diverged, saying what to change.
absl::StatusOr<Rollback> PlanAutomaticRollback(const RunDir& run, const Job& job,
                                               std::span<const Rollback> earlier,
                                               Range suspect_steps, std::string_view cause);

// Adds the data that `rollbacks` skip, and makes the changes of all but the first `applied`.
// Applying them again does nothing.
absl::StatusOr<Job> ApplyRollbacks(Job job, std::span<const Rollback> rollbacks, int applied);

// "back to step 100, skipping the data of steps 131 to 160, with seed=2".
std::string Describe(const Rollback& rollback);

}  // namespace drover
