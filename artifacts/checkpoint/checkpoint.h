// Sharded checkpoints on disk. Workers each write a slice of the flat buffers, and the coordinator
// publishes the folder. Reading needs neither the writers' number nor their layout.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "artifacts/checkpoint/checkpoint.pb.h"
#include "artifacts/checkpoint/safetensors.h"
#include "common/ranges.h"
#include "common/run_dir.h"
#include "common/tensor_spec.h"

namespace drover {

// The flat buffers in a checkpoint, as named inside each shard.
inline constexpr std::array<const char*, 3> kCheckpointBuffers = {"weights", "first_moment",
                                                                  "second_moment"};

// How many of the workers write a shard.
inline int CheckpointWriters(const Job& job, int workers) {
  return std::min(workers, job.checkpoint().max_writers());
}

// Writes one rank's file. `slices` hold elements `range` of each of kCheckpointBuffers.
absl::StatusOr<CheckpointShard> WriteCheckpointShard(
    const Path& folder, int rank, Range range, const std::array<std::span<const float>, 3>& slices);

// Completes `manifest` with its version and tensors, writes it into `partial` beside the shards,
// and gives that folder its final name. A checkpoint of the same step is replaced.
absl::Status PublishCheckpoint(const RunDir& run, const Path& partial, CheckpointManifest manifest);

// The steps that have a published checkpoint, whole or not, in increasing order.
absl::StatusOr<std::vector<int64_t>> CheckpointSteps(const RunDir& run);

// Without looking at the shards. DataLoss if it is missing or damaged.
absl::StatusOr<CheckpointManifest> ReadCheckpointManifest(const Path& folder);

// Whether a job that ends in this state has diverged. One spiking step may be a hard batch.
inline bool IsBadEnding(const TrainerState& state) {
  return state.consecutive_skips() > 0 || state.suspect_steps() > 1;
}

// A whole checkpoint, mapped into memory.
class Checkpoint {
 public:
  // Verifies every checksum. Returns DataLoss, naming the file, unless the checkpoint is whole.
  static absl::StatusOr<Checkpoint> Open(const Path& folder);

  // The newest whole checkpoint, up to `last_step`, that no rollback has abandoned. Says which
  // damaged ones it passed over. Empty if there is none at all; an error if all are damaged.
  static absl::StatusOr<std::optional<Checkpoint>> OpenNewest(const RunDir& run,
                                                              int64_t last_step = INT64_MAX);

  // The checkpoint that stands for the run's model. Unlike OpenNewest, it never settles for an
  // older one: if the last that was published is damaged or gone, it is an error.
  static absl::StatusOr<std::optional<Checkpoint>> OpenLatest(const RunDir& run);

  const CheckpointManifest& manifest() const { return manifest_; }

  // Copies `tensor`, matched by name, from element `first` on, out of one of kCheckpointBuffers.
  // `values` must not reach beyond its end. DataLoss if there is no such tensor of that size.
  absl::Status Read(const std::string& buffer, const TensorSpec& tensor, std::span<float> values,
                    int64_t first = 0) const;

 private:
  static absl::StatusOr<Checkpoint> OpenShards(const Path& folder,
                                               const CheckpointManifest& manifest);

  CheckpointManifest manifest_;
  std::vector<StoredTensors> shards_;     // In the manifest's order.
  std::map<std::string, Range> tensors_;  // Their places in each flat buffer.
};

}  // namespace drover
