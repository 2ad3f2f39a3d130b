// Reads the limits that a container or Slurm has set on this process through control groups.
#pragma once

#include <cstdint>

#include "common/files.h"

namespace drover {

// Each limit is INT64_MAX if there is none.
struct CgroupLimits {
  int64_t memory_bytes = INT64_MAX;
  int64_t cores = INT64_MAX;  // The CPU quota, rounded up.
};

// Returns the lowest limits of this process's groups and their ancestors, in cgroup v1 or v2. Tests
// pass a `root` with a /proc and a /sys of their own.
CgroupLimits ReadCgroupLimits(const Path& root = "/");

}  // namespace drover
