#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <future>
#include <optional>

#include "common/ranges.h"
#include "common/run_dir.h"
#include "trainer/coordinator_client.h"

namespace drover {

// Writes one rank's shards of checkpoints, and reports each, or its failure, to the coordinator.
// Beyond checkpoint.max_writers, some ranks have no shard, and their calls do nothing.
class Saver {
 public:
  // The flat buffers, in the order of kCheckpointBuffers.
  using Buffers = std::array<at::Tensor, 3>;

  // `link` must outlive this object, whose destructor waits for a save in flight.
  Saver(RunDir run, int attempt, const Buffers& buffers, CoordinatorClient& link);

  // Starts mapping the memory that a background save copies into, so that the save need not.
  void Reserve();

  // Whether SaveInBackground would do no more than copy.
  bool IsReady() const;

  // Waits for the save in flight, if any.
  absl::Status Finish();

  // Copies this rank's share, and writes it while training goes on. Call Finish first.
  void SaveInBackground(int64_t step, const TrainerState& state);

  // Writes from the buffers themselves, which must not change until Finish has returned.
  void SaveInPlace(int64_t step, const TrainerState& state);

 private:
  void StartWriting(int64_t step, const TrainerState& state, Buffers host, double stall_seconds);

  RunDir run_;
  int attempt_;
  CoordinatorClient& link_;
  std::optional<Range> share_;
  Buffers slices_;
  Buffers copies_;
  std::future<void> reserving_;
  std::future<absl::Status> writing_;
};

}  // namespace drover
