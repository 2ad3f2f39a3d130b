// The job of `drover finetune`: the published settings, under the user's overrides.
#pragma once

#include <cstdint>

#include "common/job_file.h"
#include "dataloader/task/settings.h"

namespace drover {

// Has one phase at least, and only the keys that the user gave.
absl::StatusOr<JobFile> ParseFinetuneOverrides(const std::vector<std::string>& overrides);

// `examples` are those of one epoch.
void FillInSettings(const TaskSettings& settings, int64_t examples, Job& job);

}  // namespace drover
