// Sharded checkpoints on disk. Workers each write a slice of the flat buffers, and the coordinator
// publishes the folder. Reading needs neither the writers' number nor their layout.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "artifacts/checkpoint.pb.h"
#include "artifacts/safetensors.h"
#include "common/ranges.h"
#include "common/run_dir.h"
#include "common/tensor_spec.h"

namespace drover {

// The flat buffers in a checkpoint, as named inside each shard.
inline constexpr std::array<const char*, 3> kCheckpointBuffers = {"weights", "first_moment",
                                                                  "second_moment"};

// Writes one rank's file. `slices` hold elements `range` of each of kCheckpointBuffers.
absl::StatusOr<CheckpointShard> WriteCheckpointShard(
    const Path& folder, int rank, Range range, const std::array<std::span<const float>, 3>& slices);

// Completes `manifest` with its version and tensors, writes it into `partial` beside the shards,
// and gives that folder its final name. A damaged checkpoint of the same step is replaced.
absl::Status PublishCheckpoint(const RunDir& run, const Path& partial, CheckpointManifest manifest);

// The steps that have a published checkpoint, whole or not, in increasing order.
absl::StatusOr<std::vector<int64_t>> CheckpointSteps(const RunDir& run);

class Checkpoint {
 public:
  // Verifies every checksum. Returns DataLoss, naming the file, unless the checkpoint is whole.
  static absl::StatusOr<Checkpoint> Open(const Path& folder);

  // The newest whole checkpoint, saying which damaged ones it passed over. Empty if the run has
  // none at all; an error if it has some and all are damaged.
  static absl::StatusOr<std::optional<Checkpoint>> OpenNewest(const RunDir& run);

  const CheckpointManifest& manifest() const { return manifest_; }

  // Copies `tensor`, matched by name, from one of kCheckpointBuffers.
  absl::Status Read(const std::string& buffer, const TensorSpec& tensor,
                    std::span<float> values) const;

 private:
  CheckpointManifest manifest_;
  std::vector<SafetensorsFile> shards_;
  std::map<std::string, Range> tensors_;
};

}  // namespace drover
