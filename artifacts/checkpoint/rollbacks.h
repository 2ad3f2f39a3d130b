// Reads and writes a run's rollback records, rollbacks/N.json. They decide which of the run's
// checkpoints are still valid.
#pragma once

#include <span>
#include <vector>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/run_dir.h"

namespace drover {

// Returns all of the run's rollbacks, oldest first. A missing record is an error, because ignoring
// it would make abandoned checkpoints valid again.
absl::StatusOr<std::vector<Rollback>> ReadRollbacks(const RunDir& run);

// Returns the error for a run that is known to have had rollback `number`, whose record is missing.
absl::Status MissingRollbackError(const RunDir& run, int number);

// Records `rollback` as number `earlier` + 1. Returns AlreadyExists if another process took that
// number first.
absl::Status RecordRollback(const RunDir& run, int earlier, Rollback rollback);

// Returns whether a rollback that was recorded after `checkpoint` was saved went back to an earlier
// step.
bool IsAbandoned(const CheckpointManifest& checkpoint, std::span<const Rollback> rollbacks);

}  // namespace drover
