// Decides where a run goes on from, and whether it may.
#pragma once

#include <optional>
#include <string>

#include "artifacts/loading/stored_model.h"
#include "common/clock.h"
#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"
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
  RunSettings settings;  // As MergeWithRun gives them.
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

// Whether `start` is at the last step, and the run directory says so already.
bool IsRecordedAsFinished(const RunDir& run, const CheckpointManifest& start);

}  // namespace drover
