#include "common/job/job_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "common/job/job_values.h"
#include "common/job/named_lists.h"
#include "common/yaml_parser.h"
#include "common/yaml_writer.h"

namespace drover {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr size_t kMaxKeyBytesShown = 100;
constexpr size_t kMaxNameBytes = 64;

// Returns the most entries that `list` may have. Phases and mixed data sets have a lower limit,
// because the data is inspected for each of them before the run starts.
int MaxEntries(const FieldDescriptor& list) {
  return list.name() == "phases" || list.name() == "mix" || IsNamedList(list) ? 1'000 : 10'000;
}

std::string Join(std::string_view path, std::string_view key) {
  return path.empty() ? std::string(key) : absl::StrCat(path, ".", key);
}

bool IsSection(const FieldDescriptor& field) { return field.message_type() != nullptr; }

// Returns whether `key` is YAML's merge key. In quotes, which give it the tag "!", it is not.
bool IsMergeKey(const YAML::Node& key) { return key.Scalar() == "<<" && key.Tag() != "!"; }

// Returns the full path of a key called `name` anywhere under `type`, or "" if there is none.
std::string FindAnywhere(const Descriptor& type, std::string_view name) {
  if (type.FindFieldByName(name) != nullptr) return std::string(name);
  for (int i = type.field_count() - 1; i >= 0; --i) {
    const FieldDescriptor& field = *type.field(i);
    // teacher_model has the same keys as `model`, and a user almost certainly means the latter.
    // Likewise, a phase's data has the keys of the job's.
    const bool is_copy =
        field.name() == "teacher_model" || field.message_type() == DataSource::descriptor();
    if (!IsSection(field) || is_copy || IsNamedList(field) || field.name() == "start") continue;
    if (const std::string rest = FindAnywhere(*field.message_type(), name); !rest.empty()) {
      return absl::StrCat(field.name(), field.is_repeated() ? ".0." : ".", rest);
    }
  }
  return "";
}

// Fills a JobFile from YAML nodes, and records where each key was set.
class Reader {
 public:
  // Each key's recorded origin is `origin`, followed by the node's line number if `with_lines`.
  // `text` is the YAML that the nodes come from, and is used only to explain errors.
  Reader(JobFile& file, std::string_view text, std::string origin, bool with_lines)
      : file_(file), text_(text), origin_(std::move(origin)), with_lines_(with_lines) {}

  absl::Status ReadSection(const YAML::Node& node, const std::string& path, Message& section) {
    if (node.IsNull()) return absl::OkStatus();
    if (!node.IsMap()) {
      return BadInput("%s: %s must hold keys and values, written 'key: value'", Where(node),
                      path.empty() ? "a job file" : path);
    }
    std::set<std::string> taken;
    return ReadKeys(node, path, section, taken, /*merge_depth=*/0);
  }

  // Follows a dotted `key` from the top of the job, and sets what it names to `value`.
  absl::Status Override(std::string_view key, const std::string& value) {
    const std::vector<std::string> parts = absl::StrSplit(key, '.');
    const bool clears = value == "null";
    if (clears) file_.cleared.emplace_back(key);
    Message* section = &file_.job;
    std::string path;
    for (size_t i = 0; i < parts.size(); ++i) {
      ASSIGN_OR_RETURN(const FieldDescriptor* field, Find(*section, path, parts[i], origin_));
      path = Join(path, parts[i]);
      if (field->is_repeated() && IsSection(*field) && i + 1 < parts.size()) {
        ASSIGN_OR_RETURN(Message * element, Element(*section, *field, path, parts[++i]));
        path = Join(path, parts[i]);
        if (clears && i + 1 == parts.size()) {
          RemoveElement(*section, *field, *element);
          return absl::OkStatus();
        }
        section = element;
        if (!IsNamedList(*field)) continue;
        field = &ValueField(*element);
      }
      if (i + 1 == parts.size()) {
        file_.origins[path] = origin_;
        if (clears) {
          section->GetReflection()->ClearField(section, field);
          ForgetOriginsUnder(path);
          return absl::OkStatus();
        }
        // Only sections and lists are parsed as YAML. A single value, such as the path "a: b #1",
        // must stay as typed.
        const bool is_yaml = IsSection(*field) || field->is_repeated();
        ASSIGN_OR_RETURN(const YAML::Node node,
                         is_yaml ? ParseYaml(value, origin_, with_lines_) : YAML::Node(value));
        return ReadField(node, path, *section, *field);
      }
      if (field->is_repeated() && !IsSection(*field)) {
        return BadInput("%s: give the whole list, as '%s=[...]'", origin_, path);
      }
      if (!IsSection(*field)) return BadInput("%s: %s has no keys inside it", origin_, path);
      section = section->GetReflection()->MutableMessage(section, field);
    }
    ASSIGN_OR_RETURN(const YAML::Node node, ParseYaml(value, origin_, with_lines_));
    return ReadSection(node, path, *section);
  }

 private:
  void ForgetOriginsUnder(const std::string& path) {
    std::erase_if(file_.origins,
                  [&](const auto& origin) { return origin.first.starts_with(path + "."); });
  }

  std::string Where(const YAML::Node& node) const {
    return with_lines_ ? absl::StrCat(origin_, ":", node.Mark().line + 1) : origin_;
  }

  // Reads the keys of `map` that are not in `taken`, and adds them to it. The map's own keys are
  // read before those that it merges, so they take precedence.
  absl::Status ReadKeys(const YAML::Node& map, const std::string& path, Message& section,
                        std::set<std::string>& taken, int merge_depth) {
    std::set<std::string> seen;
    for (const auto& entry : map) {
      const std::string& key = entry.first.Scalar();
      if (!seen.insert(key).second) {
        return BadInput("%s: %s is given twice. %s", Where(entry.first), Join(path, key),
                        IsMergeKey(entry.first) ? "Write '<<: [*a, *b]'." : "Remove one.");
      }
      if (IsMergeKey(entry.first) || !taken.insert(key).second) continue;
      ASSIGN_OR_RETURN(const FieldDescriptor* field, Find(section, path, key, Where(entry.first)));
      file_.origins[Join(path, key)] = Where(entry.first);
      RETURN_IF_ERROR(ReadField(entry.second, Join(path, key), section, *field));
    }
    for (const auto& entry : map) {
      if (!IsMergeKey(entry.first)) continue;
      const YAML::Node& value = entry.second;
      for (size_t i = 0; i < (value.IsSequence() ? value.size() : 1); ++i) {
        const YAML::Node source = value.IsSequence() ? value[i] : value;
        RETURN_IF_ERROR(CheckMerge(entry.first, source, merge_depth));
        RETURN_IF_ERROR(ReadKeys(source, path, section, taken, merge_depth + 1));
      }
    }
    return absl::OkStatus();
  }

  // Checks that the merge key `key` may merge `source`, and counts `source` towards the limits.
  absl::Status CheckMerge(const YAML::Node& key, const YAML::Node& source, int merge_depth) {
    if (!source.IsMap()) {
      return BadInput(
          "%s: '<<' must be given keys and values to merge, as in '<<: *name' or '<<: [*a, *b]'",
          Where(key));
    }
    if (merge_depth == kMaxYamlDepth) {
      return BadInput(
          "%s: '<<' merges a section into itself, or through more than %d others, which is the "
          "limit",
          Where(key), kMaxYamlDepth);
    }
    merged_nodes_ += 1 + 2 * source.size();
    if (std::cmp_greater(merged_nodes_, kMaxYamlNodes)) {
      return BadInput("%s: a job may merge at most %d keys and values with '<<'", Where(key),
                      kMaxYamlNodes);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<const FieldDescriptor*> Find(const Message& section, std::string_view path,
                                              std::string_view key, std::string_view where) const {
    const Descriptor& type = *section.GetDescriptor();
    if (const FieldDescriptor* field = type.FindFieldByName(key)) return field;
    key = key.substr(0, kMaxKeyBytesShown);
    std::string suggestion = FindAnywhere(*Job::descriptor(), key);
    if (suggestion.empty()) {
      std::vector<std::string> names;
      names.reserve(type.field_count());
      for (int i = 0; i < type.field_count(); ++i) names.emplace_back(type.field(i)->name());
      suggestion = Join(path, ClosestMatch(key, names));
    }
    const bool has_anchor = absl::StrContains(text_, absl::StrCat(key, ": &"));
    return BadInput("%s: unknown key '%s'. Did you mean '%s'?%s", where, Join(path, key),
                    suggestion,
                    has_anchor ? " If the key is there only to hold an anchor, move the anchor and "
                                 "its value to where they are first used."
                               : "");
  }

  absl::Status TooLong(std::string_view path, const FieldDescriptor& list) const {
    return file_.Error(
        path, absl::StrCat("has more than ", MaxEntries(list), " entries, which is the limit"));
  }

  // Returns the element of `list` at `position`, which in a map is a name. A new name, or the
  // position just past the end, adds an element.
  absl::StatusOr<Message*> Element(Message& parent, const FieldDescriptor& list,
                                   const std::string& path, std::string_view position) const {
    const google::protobuf::Reflection& reflection = *parent.GetReflection();
    const int size = reflection.FieldSize(parent, &list);
    if (IsNamedList(list)) {
      if (size == MaxEntries(list)) return TooLong(path, list);
      const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
      if (!position.empty() && position.size() <= kMaxNameBytes &&
          std::ranges::all_of(position, is_plain)) {
        return &FindOrAddEntry(parent, list, position);
      }
      return file_.Error(path,
                         absl::StrFormat("has the name '%s', but a name must be 1 to %d ASCII "
                                         "letters, digits, '_' or '-'",
                                         position.substr(0, kMaxKeyBytesShown), kMaxNameBytes));
    }
    int index = 0;
    if (!absl::SimpleAtoi(position, &index) || index < 0 || index > size) {
      return BadInput("%s: %s has %d entries, numbered from 0, so '%s' names none of them", origin_,
                      list.name(), size, position);
    }
    if (index == MaxEntries(list)) return TooLong(path, list);
    return index == size ? reflection.AddMessage(&parent, &list)
                         : reflection.MutableRepeatedMessage(&parent, &list, index);
  }

  // Like a section's keys, a map's entries are added to those that it has.
  absl::Status ReadMap(const YAML::Node& node, const std::string& path, Message& parent,
                       const FieldDescriptor& list) {
    if (!node.IsMap()) return file_.Error(path, "must give each entry a name, as in {wiki: ...}");
    std::set<std::string> seen;
    for (const auto& item : node) {
      const std::string key = Join(path, item.first.Scalar());
      if (!seen.insert(key).second) {
        return BadInput("%s: %s is given twice. Remove one.", Where(item.first), key);
      }
      ASSIGN_OR_RETURN(Message * entry, Element(parent, list, path, item.first.Scalar()));
      file_.origins[key] = Where(item.first);
      RETURN_IF_ERROR(ReadField(item.second, key, *entry, ValueField(*entry)));
    }
    return absl::OkStatus();
  }

  absl::Status ReadField(const YAML::Node& node, const std::string& path, Message& parent,
                         const FieldDescriptor& field) {
    const google::protobuf::Reflection& reflection = *parent.GetReflection();
    if (IsNamedList(field)) return ReadMap(node, path, parent, field);
    if (field.is_repeated()) {
      if (!node.IsSequence()) {
        return file_.Error(path, IsSection(field) ? "must be a list, with '- ' before each entry"
                                                  : "must be a list, such as [0, 2]");
      }
      if (std::cmp_greater(node.size(), MaxEntries(field))) return TooLong(path, field);
      // A list is replaced as a whole, so forget its old entries' origins too.
      reflection.ClearField(&parent, &field);
      ForgetOriginsUnder(path);
      for (size_t i = 0; i < node.size(); ++i) {
        const std::string element = Join(path, absl::StrCat(i));
        file_.origins[element] = Where(node[i]);
        RETURN_IF_ERROR(IsSection(field)
                            ? ReadSection(node[i], element, *reflection.AddMessage(&parent, &field))
                            : ReadValue(node[i], element, parent, field));
      }
      return absl::OkStatus();
    }
    if (IsSection(field)) {
      return ReadSection(node, path, *reflection.MutableMessage(&parent, &field));
    }
    return ReadValue(node, path, parent, field);
  }

  absl::Status ReadValue(const YAML::Node& node, const std::string& path, Message& parent,
                         const FieldDescriptor& field) {
    if (!node.IsScalar()) return file_.Error(path, "needs a single value");
    // Values are counted here because YAML aliases can expand a small file into a huge job.
    value_bytes_ += node.Scalar().size();
    if (value_bytes_ > kMaxYamlBytes) {
      return file_.Error(
          path, absl::StrCat("takes the job past its limit of ", kMaxYamlBytes >> 20, " MiB"));
    }
    const absl::Status set = SetValue(parent, field, node.Scalar());
    return set.ok() ? set : file_.Error(path, set.message());
  }

  JobFile& file_;
  std::string_view text_;
  std::string origin_;
  bool with_lines_;
  size_t value_bytes_ = 0;
  size_t merged_nodes_ = 0;
};

// Returns whether to write `field` to YAML. An unset number or string without a default is left
// out, because its zero value would be out of range or mean something else.
bool IsShown(const Message& section, const FieldDescriptor& field) {
  if (section.GetReflection()->HasField(section, &field) || field.has_default_value()) return true;
  if (field.options().GetExtension(only_if_given)) return false;
  return field.options().GetExtension(automatic) || field.enum_type() != nullptr ||
         field.cpp_type() == FieldDescriptor::CPPTYPE_BOOL;
}

YAML::Node ToNode(const Message& section) {
  const google::protobuf::Reflection& reflection = *section.GetReflection();
  YAML::Node node(YAML::NodeType::Map);
  for (int i = 0; i < section.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor& field = *section.GetDescriptor()->field(i);
    const std::string key(field.name());
    if (field.is_repeated()) {
      for (int j = 0; j < reflection.FieldSize(section, &field); ++j) {
        if (IsNamedList(field)) {
          const Message& entry = reflection.GetRepeatedMessage(section, &field, j);
          node[key][NameOfEntry(entry)] = ToNode(entry)["value"];
        } else if (IsSection(field)) {
          node[key].push_back(ToNode(reflection.GetRepeatedMessage(section, &field, j)));
        } else if (field.cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
          node[key].push_back(YamlString(reflection.GetRepeatedString(section, &field, j)));
        } else {
          node[key].push_back(FormatListedNumber(section, field, j));
          node[key].SetStyle(YAML::EmitterStyle::Flow);
        }
      }
    } else if (IsSection(field)) {
      if (field.options().GetExtension(only_if_given) && !reflection.HasField(section, &field)) {
        continue;
      }
      node[key] = ToNode(reflection.GetMessage(section, &field));
    } else if (IsShown(section, field)) {
      const std::string value = FormatValue(section, field);
      node[key] = field.cpp_type() == FieldDescriptor::CPPTYPE_STRING ? YamlString(value)
                                                                      : YAML::Node(value);
    }
  }
  return node;
}

void Flatten(const YAML::Node& node, const std::string& path,
             std::map<std::string, std::string>& values) {
  if (node.IsScalar()) {
    values[path] = node.Scalar();
  } else if (node.IsSequence()) {
    for (size_t i = 0; i < node.size(); ++i) Flatten(node[i], Join(path, absl::StrCat(i)), values);
  } else {
    for (const auto& entry : node) Flatten(entry.second, Join(path, entry.first.Scalar()), values);
  }
}

}  // namespace

absl::Status JobFile::Error(std::string_view key, std::string_view problem) const {
  std::string_view known = key;
  while (!origins.contains(known) && known.find('.') != std::string_view::npos) {
    known = known.substr(0, known.rfind('.'));
  }
  const auto origin = origins.find(known);
  return BadInput("%s: %s %s", origin == origins.end() ? name : origin->second, key, problem);
}

absl::StatusOr<JobFile> ParseJob(std::string_view yaml, std::string_view name,
                                 const std::vector<std::string>& overrides) {
  JobFile file{.name = std::string(name)};
  ASSIGN_OR_RETURN(const YAML::Node root, ParseYaml(std::string(yaml), file.name, true));
  RETURN_IF_ERROR(Reader(file, yaml, file.name, true).ReadSection(root, "", file.job));
  file.before_overrides = file.job;
  for (const std::string& assignment : overrides) {
    const std::string origin = absl::StrCat("override '", assignment, "'");
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      return BadInput("%s: expected KEY=VALUE, such as phases.0.steps=100", origin);
    }
    RETURN_IF_ERROR(Reader(file, assignment, origin, false)
                        .Override(assignment.substr(0, equals), assignment.substr(equals + 1)));
  }
  return file;
}

absl::StatusOr<JobFile> LoadJob(const Path& path, const std::vector<std::string>& overrides) {
  ASSIGN_OR_RETURN(const std::string yaml, ReadFile(path, kMaxYamlBytes));
  return ParseJob(yaml, path.string(), overrides);
}

std::string JobToYaml(const Job& job) { return FormatYaml(ToNode(job)); }

std::map<std::string, std::string> FlattenJob(const Job& job) {
  std::map<std::string, std::string> values;
  Flatten(ToNode(job), "", values);
  return values;
}

}  // namespace drover
