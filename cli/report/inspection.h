// What `drover inspect` finds out, as the JSON that it prints.
#pragma once

#include <cstdint>

#include "common/json.h"
#include "common/run_dir.h"
#include "dataloader/example_spec.h"

namespace drover {

Json DescribeCounts(const DatasetManifest& manifest);

// Verifies every shard. Gives counts, and what `recipe` makes of an epoch, with its first examples.
absl::StatusOr<Json> InspectDataset(const Path& folder, const ExampleSpec& recipe,
                                    int64_t examples);

// Verifies every checkpoint, and the other files that a resume or an export needs. Unless `step` is
// 0, also gives the first examples of that step.
absl::StatusOr<Json> InspectRun(const RunDir& run, int64_t step, int64_t examples);

}  // namespace drover
