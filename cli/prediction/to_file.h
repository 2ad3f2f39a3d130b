// `drover predict INPUT... --out FILE`.
#pragma once

#include <string>
#include <vector>

#include "cli/job/run_job.h"
#include "cli/prediction/predictor.h"
#include "dataloader/task/read_items.h"

namespace drover {

struct FilePrediction {
  std::vector<Path> inputs;  // Files or folders.
  Path out;                  // A new file, or "-" for standard output.
  TaskReadOptions reading;
  std::string key_prefix;  // Goes before the name of each added field.
};

// Returns an error if the inputs are missing, or if `out` cannot or must not be written.
absl::Status CheckPaths(const FilePrediction& files);

// Writes a record to `out` for each of the inputs'. Until that is done, its work is kept in
// OUT.partial, from which a later call goes on. It never replaces a file.
absl::Status PredictToFile(const Predictor& predictor, const FilePrediction& files,
                           const Placement& placement);

}  // namespace drover
