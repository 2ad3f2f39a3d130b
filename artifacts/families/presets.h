// The published model shapes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/job/job.pb.h"

namespace drover {

std::vector<std::string> PresetNames();

// With the published vocabulary size and pretraining heads. ALBERT presets are version 2.
std::optional<ModelConfig> FindPreset(std::string_view name);

// The pair task and masking that a family was published with.
ObjectiveConfig PublishedObjective(Family family);

}  // namespace drover
