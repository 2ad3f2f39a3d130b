// Handing work to Slurm.
#pragma once

#include <string>
#include <vector>

#include "cluster/slurm/batch_script.h"
#include "common/job/job_file.h"

namespace drover {

// Checks the job, sets up the run directory, queues the run and prints its job's id. If the run has
// a live job already, prints that one's instead, or refuses if it differs. A `dry_run` prints the
// script and writes nothing. `batch` needs its resources and warning.
absl::Status SubmitTraining(JobFile file, const Path& run_dir, BatchJob batch,
                            const std::string& launcher, bool dry_run);

// The same for `drover ARGUMENTS...`. The script, programs and log go into a new folder in
// `parent`.
absl::Status SubmitSubcommand(const std::vector<std::string>& arguments, const Path& parent,
                              BatchJob batch, bool dry_run);

}  // namespace drover
