// Parses one YAML document, in bounded time and memory.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "common/status.h"

namespace drover {

inline constexpr size_t kLargestYaml = 64 << 20;

// Null if `text` holds no document. BadInput if it is malformed, has a second one or is beyond a
// limit. The message begins with `name`, and then with the line if `with_lines`.
absl::StatusOr<YAML::Node> ParseYaml(std::string text, const std::string& name, bool with_lines);

}  // namespace drover
