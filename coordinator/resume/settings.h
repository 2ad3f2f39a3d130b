// A run's stored settings: settings.json, and job.yaml, which shows them and which the user may
// edit.
#pragma once

#include <optional>

#include "common/job/job_file.h"
#include "common/run_dir.h"
#include "coordinator/run/records.pb.h"

namespace drover {

// Empty if the run has never been set up. For a run without settings.json, they are worked out from
// its job.yaml and its rollbacks.
absl::StatusOr<std::optional<RunSettings>> ReadSettings(const RunDir& run);

// The job of those settings, with the rollbacks that have been recorded since.
absl::StatusOr<Job> CurrentJob(const RunDir& run);

// Logs what changes as an event at `step`, and writes both files. A job.yaml that the user has
// edited is kept among the logs.
absl::Status WriteSettings(const RunDir& run, RunSettings settings, int64_t step);

// Copies a file of the run that the user has edited into its logs, and says so.
absl::Status KeepEditedFile(const RunDir& run, const Path& file);

bool IsOwnJobFile(const JobFile& file, const RunDir& run);

// Whether job.yaml is there, and exactly as Drover wrote it.
bool IsJobFileUnedited(const RunDir& run);

}  // namespace drover
