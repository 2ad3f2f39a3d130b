#pragma once

#include <cstdint>

#include "common/run_dir.h"
#include "coordinator/protocol.pb.h"

namespace drover {

// Writes metrics.jsonl, in which steps only go up. docs/formats.md lists the keys.
class MetricsLog {
 public:
  // Lines beyond `resume_step` are about to be superseded, and move to the logs folder.
  static absl::StatusOr<MetricsLog> Open(const RunDir& run, int attempt, int64_t resume_step);

  absl::Status Add(const Job& job, const StepReport& report);
  absl::Status Add(const Job& job, const Evaluation& evaluation);

  // Call before publishing a checkpoint, so that no saved step lacks its line.
  absl::Status Sync() { return file_.Sync(); }

 private:
  explicit MetricsLog(FileWriter file) : file_(std::move(file)) {}

  FileWriter file_;
};

}  // namespace drover
