// The other models that a job names: the one that it starts from, and its teacher.
#pragma once

#include <optional>
#include <string>

#include "artifacts/loading/stored_model.h"
#include "common/job/job_file.h"
#include "dataloader/dataset.h"

namespace drover {

struct Source {
  std::string name;  // A hub name, or an absolute path.
  ModelConfig config;
  std::optional<StoredModel> to_pin;  // Absent if the run has its own copy, or there is no run.
};

enum class SourceRole : uint8_t { kStart, kTeacher };

// Downloads it if need be, and checks its vocabulary against the data's. For a mere plan, `data`
// and `run` may be null.
absl::StatusOr<Source> OpenSource(const JobFile& file, SourceRole role, const Dataset* data,
                                  const RunDir* run);

}  // namespace drover
