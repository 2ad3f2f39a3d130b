// Fuzzes the job parser. The input is a job file, optionally followed by a NUL and a KEY=VALUE
// override. A job that is accepted must parse again after Drover has written it as YAML.
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "common/job/job_file.h"

namespace drover {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const size_t end = input.find('\0');
  std::vector<std::string> overrides;
  if (end != std::string_view::npos) overrides.emplace_back(input.substr(end + 1));
  const absl::StatusOr<JobFile> file = ParseJob(input.substr(0, end), "job.yaml", overrides);
  if (!file.ok()) {
    CHECK(IsBadInput(file.status())) << file.status();
    return 0;
  }
  CHECK_OK(ParseJob(JobToYaml(file->job), "written.yaml", {}).status());
  return 0;
}

}  // namespace drover
