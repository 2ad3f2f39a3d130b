// A run's own copy of another model's weights, so that it needs the original only to start. Its
// size and checksum are in FILE.json.
#pragma once

#include "artifacts/loading/stored_model.h"

namespace drover {

// Whether the copy and its record are there. Neither is verified.
bool IsPinned(const Path& file);

// Copies the weights of `model` to `file`. With `in_use`, a copy that has been lost may be replaced
// only by the same weights.
absl::Status PinWeights(const StoredModel& model, int trained_length, const Path& file,
                        bool in_use);

// NotFound if there is none.
absl::StatusOr<PinnedWeights> ReadPinnedRecord(const Path& file);

// Whether `model` still has every weight of the copy.
absl::StatusOr<bool> IsPinnedCopyOf(const StoredModel& model, const Path& file);

// By Drover's names. Refuses, with the remedy, a copy that is not as it was pinned.
absl::StatusOr<StoredTensors> ReadPinnedWeights(const Path& file);

}  // namespace drover
