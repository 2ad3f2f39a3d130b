// Decides where a run goes on from, and whether it may.
#pragma once

#include <string>
#include <vector>

#include "artifacts/stored_model.h"
#include "common/job_file.h"
#include "common/run_dir.h"
#include "common/stopwatch.h"
#include "dataloader/dataset.pb.h"

namespace drover {

// The other models that a job names, unless the run has its own copies already.
struct ModelsToPin {
  std::optional<StoredModel> start;
  std::optional<StoredModel> teacher;
};

// A job that has been resolved and checked against its data.
struct RunRequest {
  JobFile file;
  RunDir run;
  SplitInfo train;
  SplitInfo heldout;
  std::string data_fingerprint;
  std::string tokenizer_fingerprint;
  Path tokenizer_folder;
  ModelsToPin to_pin;
  Stopwatch age;  // Since the checking began.
};

// What the next checkpoints will say: the job after the run's rollbacks, and the fingerprints. Its
// step is that of the newest whole checkpoint, or 0. Says what it finds, and writes nothing.
absl::StatusOr<CheckpointManifest> FindStart(const RunRequest& request);

// Gives the run directory all that a start from `start` needs, apart from the data.
absl::Status SetUpRunDir(const RunRequest& request, const CheckpointManifest& start);

// Whether the run's own `copy` of another model stands in for the original, which may be gone. It
// does for the run's own job file, and for any once the run has saved.
bool HasPinnedCopy(const JobFile& file, const RunDir& run, const Path& copy);

// Checks that the resolved `file` may continue from `saved`, and describes what it changes.
//
// The data, the model, the objective, the distillation, the optimizer's name, the seed and the
// steps already taken are fixed. The rest, such as the workers, the learning rate and the steps to
// come, may change.
absl::StatusOr<std::vector<std::string>> CheckResume(const CheckpointManifest& saved,
                                                     const JobFile& file,
                                                     const std::string& data_fingerprint);

}  // namespace drover
