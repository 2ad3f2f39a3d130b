// Divides a labelled set into a training set and a dev set, for a fine-tuning without --dev.
#pragma once

#include "dataloader/task/items.h"
#include "dataloader/task/survey.h"

namespace drover {

struct HeldOutItems {
  ItemStream train;
  ItemStream dev;
};

// Holds out a tenth of `items`, but 5,000 at most. A hash of its text decides an item's side,
// so copies stay together, as do the questions on one passage and the pairs with one anchor. It is
// an error if nothing would be left to train on.
absl::StatusOr<HeldOutItems> HoldOut(const ItemStream& items);

// Prints a warning if every example of some class among `all` is in the `held_out` part.
void WarnOfUntrainedClasses(const ItemSurvey& all, const ItemSurvey& held_out);

}  // namespace drover
