#include "common/yaml_writer.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace drover {
namespace {

constexpr char kQuotedTag[] = "!";  // YAML's tag for a scalar that is written in quotes.

// YAML 1.1's booleans. yaml-cpp itself quotes the words for null.
constexpr auto kYamlBooleans =
    std::to_array<std::string_view>({"y", "n", "yes", "no", "on", "off", "true", "false"});

// YAML::Dump cannot be told to quote one scalar, so this walks the tree itself.
void Emit(const YAML::Node& node, YAML::Emitter& out) {
  if (node.IsMap()) {
    out << YAML::BeginMap;
    for (const auto& entry : node) {
      out << YAML::Key << entry.first.Scalar() << YAML::Value;
      Emit(entry.second, out);
    }
    out << YAML::EndMap;
  } else if (node.IsSequence()) {
    if (node.Style() == YAML::EmitterStyle::Flow) out << YAML::Flow;
    out << YAML::BeginSeq;
    for (const auto& element : node) Emit(element, out);
    out << YAML::EndSeq;
  } else {
    if (node.Tag() == kQuotedTag) out << YAML::DoubleQuoted;
    out << node.Scalar();
  }
}

}  // namespace

YAML::Node YamlString(const std::string& text) {
  YAML::Node node(text);
  // Every number, date and special key of YAML 1.1 starts with one of these characters.
  if (text.find_first_of("0123456789+-.<=") == 0 ||
      std::ranges::count(kYamlBooleans, absl::AsciiStrToLower(text)) > 0) {
    node.SetTag(kQuotedTag);
  }
  return node;
}

std::string FormatYaml(const YAML::Node& node) {
  YAML::Emitter out;
  Emit(node, out);
  return absl::StrCat(out.c_str(), "\n");
}

}  // namespace drover
