// A run's recorded rollbacks. They decide which of its checkpoints still count.
#pragma once

#include <span>
#include <vector>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/run_dir.h"

namespace drover {

// Oldest first. It is all of them or an error, since a missed one would revive abandoned steps.
absl::StatusOr<std::vector<Rollback>> ReadRollbacks(const RunDir& run);

// The error for a run that is known to have had a rollback, whose record is gone.
absl::Status LostRollback(const RunDir& run, int number);

// Records the rollback that follows the first `earlier`. AlreadyExists if another did so first.
absl::Status RecordRollback(const RunDir& run, int earlier, Rollback rollback);

// Whether a rollback recorded after `checkpoint` was saved went back beyond it.
bool IsAbandoned(const CheckpointManifest& checkpoint, std::span<const Rollback> rollbacks);

}  // namespace drover
