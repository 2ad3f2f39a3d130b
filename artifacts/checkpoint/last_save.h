// A run's record of its latest checkpoint, by which the loss of that checkpoint is noticed.
#pragma once

#include <cstdint>
#include <span>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "common/run_dir.h"

namespace drover {

absl::Status RecordLastSave(const RunDir& run, const CheckpointManifest& checkpoint);

// The step that the run should have a checkpoint of, or 0: the last that was published, or the
// target of a later rollback. DataLoss if the run has had more `rollbacks` than these.
absl::StatusOr<int64_t> LastSavedStep(const RunDir& run, std::span<const Rollback> rollbacks);

// Whether the last of `rollbacks` was recorded after the last save or start.
bool IsRollbackPending(const RunDir& run, std::span<const Rollback> rollbacks);

}  // namespace drover
