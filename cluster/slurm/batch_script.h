#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/process.h"

namespace drover {

// What to ask Slurm for, and what to run there. Zero or empty leaves a choice to the site.
struct BatchJob {
  std::string name;
  Path logs;  // The folder for the job's output. It must exist before the job starts.
  std::string time;
  int64_t nodes = 1;
  int64_t tasks_per_node = 1;
  int64_t gpus_per_node = 0;
  int64_t cpus_per_task = 0;  // 0 asks for whole nodes.
  std::string partition;
  std::string account;
  std::string qos;
  // If set, the job is warned this long before its limit, can be requeued, and outlives its nodes.
  int64_t warning_seconds = 0;
  std::vector<std::string> sbatch_flags;  // They come last, and so override the rest.

  std::vector<std::string> setup;  // Lines of shell, as they are.
  std::string comment;             // Above the command.
  CommandLine command;
};

// By gpus_per_node, or by one of its own sbatch flags.
bool AsksForGpus(const BatchJob& job);

// An sbatch script. All of `job` but `setup` is quoted, so that neither sbatch nor the shell
// interprets it. Refuses what sbatch has no way to quote.
absl::StatusOr<std::string> BatchScript(const BatchJob& job);

// `word` as one word of a shell command.
std::string ShellQuote(const std::string& word);

}  // namespace drover
