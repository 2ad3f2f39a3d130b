#include "common/cgroup.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "common/ranges.h"

namespace drover {
namespace {

// Lowers `limits` to those of the one `group`. No limit is written as "max", -1 or a huge number.
void ApplyGroup(const Path& group, CgroupLimits& limits) {
  for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
    if (int64_t bytes = 0; std::ifstream(group / file) >> bytes) {
      limits.memory_bytes = std::min(limits.memory_bytes, bytes);
    }
  }
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota > 0 && period > 0) limits.cores = std::min(limits.cores, CeilDiv(quota, period));
}

}  // namespace

CgroupLimits ReadCgroupLimits(const Path& root) {
  CgroupLimits limits;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // A line is ID:CONTROLLERS:GROUP. Version 1 mounts each list of controllers in a folder of that
    // name, and version 2 has an empty list.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() < 3) continue;
    Path group = root / "sys/fs/cgroup" / fields[1];
    ApplyGroup(group, limits);
    for (const Path& name : Path(fields[2]).relative_path()) ApplyGroup(group /= name, limits);
  }
  return limits;
}

}  // namespace drover
