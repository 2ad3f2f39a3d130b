#pragma once

#include <cstdint>
#include <map>

#include "common/run_dir.h"
#include "common/stopwatch.h"
#include "coordinator/protocol.pb.h"

namespace drover {

// Publishes a checkpoint once every rank has written its shard, then prunes older ones.
class Publisher {
 public:
  // `base` holds the job and the fingerprints, and the step that the attempt starts from.
  Publisher(RunDir run, int attempt, int workers, CheckpointManifest base)
      : run_(std::move(run)), attempt_(attempt), workers_(workers), newest_(std::move(base)) {}

  // Removes what earlier attempts left half written.
  absl::Status RemoveLeftovers() const;

  // Publishes if this is the step's last shard.
  absl::Status Add(int rank, const ShardWritten& written);

  // True once each time checkpoint.every_minutes passes without a checkpoint.
  bool TakeTimedSave();

  int64_t newest_step() const { return newest_.step(); }

 private:
  absl::Status Prune() const;

  RunDir run_;
  int attempt_;
  int workers_;
  CheckpointManifest newest_;
  std::map<int64_t, std::map<int, CheckpointShard>> pending_;  // By step, then rank.
  Stopwatch since_published_;
  double save_seconds_ = 0;
  bool timed_save_taken_ = false;
};

}  // namespace drover
