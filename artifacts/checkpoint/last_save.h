// A run's saved.json, which names its latest checkpoint. It lets Drover notice that this checkpoint
// has gone missing, instead of silently using an older one.
#pragma once

#include <cstdint>
#include <span>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/run_dir.h"

namespace drover {

// Records `checkpoint` as the run's latest, atomically and durably.
absl::Status RecordLastSave(const RunDir& run, const CheckpointManifest& checkpoint);

// Returns the step that the run should have a checkpoint of: the last one published, or the target
// of a later rollback. Returns 0 if there is none, and Damaged if saved.json counts a rollback
// whose record is missing.
absl::StatusOr<int64_t> LastSavedStep(const RunDir& run, std::span<const Rollback> rollbacks);

// Returns whether the last of `rollbacks` was recorded after the run last saved or started.
bool IsRollbackPending(const RunDir& run, std::span<const Rollback> rollbacks);

}  // namespace drover
