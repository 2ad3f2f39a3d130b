// Queues a training run or another subcommand as a Slurm job, for `drover submit`.
#pragma once

#include <string>
#include <vector>

#include "cli/job/run_job.h"
#include "cluster/slurm/batch_script.h"
#include "common/job/job_file.h"

namespace drover {

// Checks the job, sets up the run directory, queues the run and prints its job's id. If the run has
// a live job already, prints that job's id instead, or refuses if its settings differ. A `dry_run`
// prints the script and writes nothing. The caller sets the resources and warning_seconds of
// `batch`.
absl::Status SubmitTraining(JobFile file, const Path& run_dir, BatchJob batch,
                            const Placement& placement, bool dry_run);

// Queues `drover ARGUMENTS...` to run once, and prints the job's id. The script and the log go into
// a new folder in `parent`, beside a copy of Drover's programs. A `dry_run` only prints the script.
absl::Status SubmitSubcommand(const std::vector<std::string>& arguments, const Path& parent,
                              BatchJob batch, bool dry_run);

}  // namespace drover
