#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/clock.h"
#include "common/run_dir.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Publishes a checkpoint once every writer has written its shard, then prunes older ones.
// Not thread-safe.
class Publisher {
 public:
  // `start` holds the job, the fingerprints, and the step that the attempt starts from.
  Publisher(RunDir run, int attempt, int workers, CheckpointManifest start);

  // Removes what earlier attempts left half written. Checkpoints beyond the start, which are
  // damaged or abandoned, move to the run's `abandoned` folder.
  absl::Status ClearTheWay() const;

  // Publishes if this is the step's last shard. Rank 0's `figures` go into the checkpoint's event.
  // Returns AlreadyExists, and publishes nothing, if a later attempt has been claimed.
  absl::Status Add(int rank, const ShardWritten& written,
                   std::map<std::string, double> figures = {});

  // The next checkpoint of `step` or later meets the user's order to save, and is never pruned.
  void KeepNextFrom(int64_t step) { ordered_step_ = step; }

  // True once each time checkpoint.every_minutes passes without a checkpoint.
  bool TakeTimedSave();

  int64_t newest_step() const { return newest_.step(); }

 private:
  struct Pending {
    std::map<int, ShardWritten> shards;  // By rank.
    std::map<std::string, double> figures;
  };

  absl::Status Publish(int64_t step, Pending whole);
  absl::Status Prune() const;
  absl::Status Remove(int64_t step) const;

  RunDir run_;
  int attempt_;
  int writers_;
  CheckpointManifest newest_;
  std::map<int64_t, Pending> pending_;  // By step.
  Stopwatch since_published_;
  double auto_interval_;
  std::optional<int64_t> ordered_step_;
  bool timed_save_taken_ = false;
};

// The seconds between saves for `every_minutes: auto`, given what the last one cost.
double AutoSaveInterval(double stall_seconds, double write_seconds);

// Frees the space of checkpoints that were never published. No worker may be writing one.
absl::Status RemovePartialCheckpoints(const RunDir& run);

}  // namespace drover
