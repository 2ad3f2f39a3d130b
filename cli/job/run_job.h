#pragma once

#include <cstdint>
#include <string>

#include "cluster/launch/launcher.h"
#include "common/job/job_file.h"

namespace drover {

// Where workers run. Without a count, a node has one for each GPU, or else one for each of its
// Slurm tasks, or else one that uses every core.
struct Placement {
  std::string launcher = "auto";
  int64_t workers = 0;
  int64_t workers_per_node = 0;
};

// Checks all that can be known before a worker starts, says what will run, and trains. An empty
// `series` starts a new one. A run of `drover finetune` is then also exported and scored.
absl::Status RunJob(JobFile file, const Path& run_dir, const Placement& placement,
                    const std::string& series = "");

// As the placement asks, or else one for each GPU or each of Slurm's tasks.
absl::StatusOr<int> WorkersPerNode(const JobFile& file, const Placement& placement,
                                   const Launcher& launcher);

}  // namespace drover
