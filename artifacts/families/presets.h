// Looks up the presets of all families: the published model sizes, such as "bert-base".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/job/job.pb.h"

namespace drover {

std::vector<std::string> PresetNames();

// Returns the preset's model, with its published vocabulary size and pretraining heads, or nothing
// if no preset has that name.
std::optional<ModelConfig> FindPreset(std::string_view name);

}  // namespace drover
