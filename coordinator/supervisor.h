#pragma once

#include <string>

#include "common/job_file.h"
#include "common/run_dir.h"
#include "dataloader/dataset.pb.h"

namespace drover {

// A job that has been resolved and checked against its data.
struct RunRequest {
  JobFile file;
  RunDir run;
  int workers = 1;
  SplitInfo train;
  SplitInfo heldout;
  std::string data_fingerprint;
  std::string tokenizer_fingerprint;
  Path tokenizer_folder;
};

// Starts or resumes the run, and watches over its workers until they end. Returns OK once the last
// step is saved, and Cancelled if a signal stopped the run with its work saved. A request that does
// not fit the run directory is refused before anything is written. No worker outlives the call.
absl::Status Supervise(const RunRequest& request);

}  // namespace drover
