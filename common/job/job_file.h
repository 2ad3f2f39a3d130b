// Job files: YAML checked against job.proto.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/files.h"
#include "common/job/job.pb.h"

namespace drover {

// A job as the user wrote it, and where each key came from.
struct JobFile {
  Job job;
  Job before_overrides;  // As the file alone gives it.
  std::string name;
  // From a key's path, such as "phases.0.steps", to "file:line" or the override that set it.
  std::map<std::string, std::string, std::less<>> origins;

  // "origin: key problem", with the origin of the key or else of its nearest enclosing section.
  absl::Status Error(std::string_view key, std::string_view problem) const;
};

// Parses `yaml`, then applies overrides of the form KEY=VALUE. Checks keys, types and the range of
// each value, but not how values fit together. `name` is for messages.
absl::StatusOr<JobFile> ParseJob(std::string_view yaml, std::string_view name,
                                 const std::vector<std::string>& overrides);

// ParseJob on the contents of `path`.
absl::StatusOr<JobFile> LoadJob(const Path& path, const std::vector<std::string>& overrides);

// Every key that has a value or a default. ParseJob reads it back to an equivalent job.
std::string JobToYaml(const Job& job);

// The same keys as a map from path to value.
std::map<std::string, std::string> FlattenJob(const Job& job);

}  // namespace drover
