#pragma once

#include <cstdint>
#include <string>

#include "common/json.h"
#include "common/run_dir.h"
#include "coordinator/reporting/tensorboard_log.h"
#include "coordinator/rpc/protocol.pb.h"

namespace drover {

// Writes metrics.jsonl and details.jsonl, in which steps only go up, and TensorBoard's events.
// docs/formats.md lists the keys. Not thread-safe.
class MetricsLog {
 public:
  // Lines beyond `resume_step` are about to be superseded, and move to the logs folder.
  static absl::StatusOr<MetricsLog> Open(const RunDir& run, int attempt, int64_t resume_step);

  absl::Status Add(const Job& job, const StepReport& report);
  absl::Status Add(const Job& job, const Evaluation& evaluation);

  // Call before publishing a checkpoint, so that no saved step lacks its line.
  absl::Status Sync() { return metrics_.Sync(); }

 private:
  MetricsLog(FileWriter metrics, FileWriter details, TensorBoardLog tensorboard)
      : metrics_(std::move(metrics)),
        details_(std::move(details)),
        tensorboard_(std::move(tensorboard)) {}

  absl::Status Finish(Json line, const google::protobuf::Map<std::string, double>& measures);
  absl::Status SampleTrustRatios(const Job& job, const StepReport& report);

  FileWriter metrics_;
  FileWriter details_;
  TensorBoardLog tensorboard_;
  int64_t next_trust_step_ = 0;
};

}  // namespace drover
