#pragma once

#include "dataloader/dataset.h"

namespace drover {

// The share of the held-out tokens of `scored` whose sentence is also in the training split of
// `trained`. Both must have one vocabulary. Short sentences, which recur by chance, are left out,
// and only the start of a very large split is read.
absl::StatusOr<double> ShareInTraining(const Dataset& scored, const Dataset& trained);

}  // namespace drover
