// Parses one YAML document, in bounded time and memory.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

#include "common/status.h"

namespace drover {

inline constexpr size_t kMaxYamlBytes = 64 << 20;
inline constexpr int kMaxYamlNodes = 200'000;
inline constexpr int kMaxYamlDepth = 32;

// Parses `text`, and returns a null node if it holds no document. Returns BadInput if it is
// malformed, has a second document or exceeds a limit. The message begins with `name`, followed by
// the line number if `with_lines`. Aliases and merge keys are not expanded, so a caller that
// follows them must apply the limits again.
absl::StatusOr<YAML::Node> ParseYaml(std::string text, const std::string& name, bool with_lines);

}  // namespace drover
