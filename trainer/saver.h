// Writes a worker's part of each checkpoint. The coordinator publishes the checkpoint once all
// parts are written.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>
#include <cstdint>
#include <future>
#include <optional>

#include "common/clock.h"
#include "common/ranges.h"
#include "common/run_dir.h"
#include "trainer/coordinator_client.h"

namespace drover {

// Writes one rank's shard of each checkpoint on a background thread, and reports the shard or the
// failure to the coordinator. In a job with more ranks than checkpoint.max_writers, some ranks have
// no shard, and their calls do nothing. Not thread-safe.
class Saver {
 public:
  // The flat weights and the two optimizer moments, in the order of kCheckpointBuffers.
  using Buffers = std::array<at::Tensor, 3>;

  // `client` must outlive this object. The destructor waits for a save in flight.
  Saver(RunDir run, int attempt, const Buffers& buffers, CoordinatorClient& client);

  const Buffers& buffers() const { return buffers_; }

  // Allocates the host buffers that SaveInBackground copies into, and faults their pages in on
  // another thread, so that the save stalls training only for the copy. Later calls do nothing.
  void Reserve();

  // Returns whether a save could start without waiting: the host buffers are ready and no earlier
  // save is in flight.
  bool IsReady() const;

  // Waits for the save in flight, if there is one, and returns its status.
  absl::Status Finish();

  // Copies this rank's shard to the host buffers, and writes the copy while training continues.
  // Call Finish first. `stall` has run since training paused for this save.
  void SaveInBackground(int64_t step, const TrainerState& state, const Stopwatch& stall);

  // Starts writing without the reserved copy, which saves host memory on a CPU. The training
  // buffers must not change until Finish has returned.
  void SaveInPlace(int64_t step, const TrainerState& state);

 private:
  void StartWriting(int64_t step, const TrainerState& state, Buffers host, double stall_seconds);

  RunDir run_;
  int attempt_;
  CoordinatorClient& client_;
  Buffers buffers_;
  std::optional<Range> shard_range_;
  Buffers slices_;
  Buffers copies_;
  std::future<void> reserving_;
  std::future<absl::Status> writing_;
};

}  // namespace drover
