// Plans rollbacks, and applies recorded ones to a job. A rollback takes a run back to an earlier
// checkpoint, and can skip the data of some steps and change job keys.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "artifacts/checkpoint/rollbacks.h"
#include "common/job/job_file.h"
#include "common/ranges.h"

namespace drover {

// Returns a rollback to `to_step` that skips the examples which `job` assigns to `skipped_steps`.
Rollback PlanRollback(const Job& job, int64_t to_step, Range skipped_steps);

// Plans the rollback of a run that diverged during `spike_steps`. It goes back to the newest intact
// checkpoint from before the likely cause, and skips the data of those steps and a few before.
// Returns Diverged, with advice for the user, if recovery.max_rollbacks has been reached or if a
// long run would have to start over.
absl::StatusOr<Rollback> PlanAutomaticRollback(const RunDir& run, const Job& job,
                                               std::span<const Rollback> earlier, Range spike_steps,
                                               std::string_view cause);

// Returns `job` with the data that `rollbacks` skip added to data.skipped, and with the key changes
// of all but the first `applied` rollbacks. Applying the same rollbacks again changes nothing.
absl::StatusOr<Job> ApplyRollbacks(Job job, std::span<const Rollback> rollbacks, int applied);

// Describes a rollback for the user, as in "back to step 100, skipping the data of steps 131 to
// 160, with seed=2".
std::string Describe(const Rollback& rollback);

}  // namespace drover
