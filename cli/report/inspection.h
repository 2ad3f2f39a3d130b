// Builds the reports of `drover inspect`, as the JSON that --json prints.
#pragma once

#include <cstdint>

#include "common/json.h"
#include "common/run_dir.h"
#include "dataloader/example_spec.h"

namespace drover {

// Returns a data set's numbers of documents, sentences and tokens, in total and for each split.
Json DescribeCounts(const DatasetManifest& manifest);

// Verifies every shard of the data set in `folder`. Reports its counts, statistics of one epoch of
// examples built as `spec` says, and the first `examples` of those examples.
absl::StatusOr<Json> InspectDataset(const Path& folder, const ExampleSpec& spec, int64_t examples);

// Verifies every checkpoint of `run`, and the other files that a resume or an export needs. Damage
// is listed in the report rather than returned as an error. Unless `step` is 0, the report also has
// the first `examples` examples of that step.
absl::StatusOr<Json> InspectRun(const RunDir& run, int64_t step, int64_t examples);

}  // namespace drover
