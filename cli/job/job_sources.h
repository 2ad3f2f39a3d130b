// Opens a job's source models: the one that it starts from (model.from) and its teacher
// (distill.teacher).
#pragma once

#include <optional>
#include <string>

#include "artifacts/loading/stored_model.h"
#include "common/job/job_file.h"
#include "dataloader/dataset.h"

namespace drover {

// One source model of a job.
struct Source {
  std::string name;  // A Hugging Face Hub name, or an absolute path.
  ModelConfig config;
  // The model whose weights the run must copy. Absent if the run already has its copy, and for a
  // Hub model in a job that is only being planned.
  std::optional<StoredModel> to_pin;
};

enum class SourceRole : uint8_t { kStart, kTeacher };

// Opens the source model that has `role` in the job, downloading it if necessary, and checks its
// vocabulary against the data's. If `run` has its own copy of the model, that copy is used. `data`
// and `run` may be null for a job that is only being planned.
absl::StatusOr<Source> OpenSource(const JobFile& file, SourceRole role, const Dataset* data,
                                  const RunDir* run);

}  // namespace drover
