// Divides a labelled set into a training set and a dev set, for a fine-tuning without --dev.
#pragma once

#include "dataloader/task/items.h"

namespace drover {

struct HeldOutItems {
  ItemStream train;
  ItemStream dev;
};

// Holds out a tenth of `items`, but 5,000 at most. A hash of its text decides an item's side,
// so copies stay together, as do the questions on one passage and the pairs with one anchor. Every
// class keeps a text to train on. It is an error if either side would be empty.
absl::StatusOr<HeldOutItems> HoldOut(const ItemStream& items);

}  // namespace drover
