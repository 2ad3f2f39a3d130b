#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/json.h"
#include "common/run_dir.h"

namespace drover {

// One attempt's TensorBoard event file. It repeats metrics.jsonl, so a failure to write it is only
// warned of. Not thread-safe.
class TensorBoardLog {
 public:
  // TensorBoard then forgets what earlier attempts logged beyond `resume_step`.
  TensorBoardLog(const RunDir& run, int attempt, int64_t resume_step);

  // Logs each measured number of a line of metrics.jsonl, as KIND/KEY.
  void Add(const Json& line);

 private:
  void Write(const std::string& record);
  void GiveUp(const absl::Status& why);

  std::optional<FileWriter> file_;
};

}  // namespace drover
