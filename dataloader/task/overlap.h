#pragma once

#include <cstdint>

#include "dataloader/dataset.h"
#include "dataloader/task/items.h"

namespace drover {

// How many of the `items` have the same tokens as an example in the training split of the labelled
// `data`, whatever their labels. `task` says how the model reads them.
absl::StatusOr<int64_t> CountSharedWithTraining(const ItemStream& items, TaskInfo task,
                                                const Dataset& data);

}  // namespace drover
