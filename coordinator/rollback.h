// Making rollbacks, and applying the recorded ones to a job.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "artifacts/rollbacks.h"
#include "common/job_file.h"
#include "common/ranges.h"

namespace drover {

// Goes back to `to_step`, after which the data that `skipped_steps` have in `job` is passed over.
Rollback PlanRollback(const Job& job, int64_t to_step, Range skipped_steps);

// For a run that diverged over `suspect_steps`: goes back to its newest whole checkpoint from
// before the cause. If divergence is recurring, returns Diverged, saying what to change.
absl::StatusOr<Rollback> PlanAutomaticRollback(const RunDir& run, const Job& job,
                                               std::span<const Rollback> earlier,
                                               Range suspect_steps, std::string_view cause);

// Adds the skipped data, and makes each recorded change whose key still has the value from before
// it. So the command that started a run still resumes it, and a value that the user has since
// changed stays theirs. Applying them again does nothing.
absl::StatusOr<Job> ApplyRollbacks(Job job, std::span<const Rollback> rollbacks);

// The keys whose values differ.
std::vector<KeyChange> ChangesBetween(const Job& before, const Job& after);

// "back to step 100, skipping the data of steps 131 to 160, with seed=2".
std::string Describe(const Rollback& rollback);

}  // namespace drover
