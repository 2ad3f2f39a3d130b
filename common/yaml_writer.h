// Writes YAML that parsers of YAML 1.1 and 1.2 read alike.
#pragma once

#include <yaml-cpp/yaml.h>

#include <string>

namespace drover {

// Returns a node for `text` that FormatYaml quotes if a parser could take it for something other
// than a string, as with "yes", "010" or "2024-01-31".
YAML::Node YamlString(const std::string& text);

// Returns `node` as a YAML document that ends in a newline.
std::string FormatYaml(const YAML::Node& node);

}  // namespace drover
