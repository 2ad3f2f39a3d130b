// Weights for the classes of a labelled data set, which make rare ones count for more in the loss.
#pragma once

#include <vector>

#include "dataloader/dataset.h"

namespace drover {

// Returns a value for objective.class_weights, from the training split. docs/fine-tuning.md gives
// the formulas. It is an error if the task has no classes.
absl::StatusOr<std::vector<double>> BalanceClasses(const Dataset& data);

}  // namespace drover
