// Detects held-out text that a model was trained on, which would make its scores look too good.
#pragma once

#include "dataloader/dataset.h"

namespace drover {

// Returns the fraction of the held-out tokens of `scored` whose sentence also occurs in the
// training split of `trained`. The two data sets must have the same vocabulary. Short sentences are
// ignored, because they recur by chance, and only the first shards of a very large split are read.
absl::StatusOr<double> HeldoutOverlap(const Dataset& scored, const Dataset& trained);

}  // namespace drover
