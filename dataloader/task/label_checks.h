// Refuses labels that would be trained as classes but are something else. Each error names the flag
// that says they are classes after all.
#pragma once

#include "dataloader/task/label_census.h"

namespace drover {

// Returns an error if the first example of a table is probably a header, or a second header row.
absl::Status CheckFirstExamples(const LabelCensus& census);

// Like CheckFirstExamples, for a multi-label set.
absl::Status CheckFirstLists(const LabelCensus& census);

// Returns an error if the labels are lists of classes, such as ['a', 'b'] or a|b.
absl::Status CheckLabelsAreNotLists(const LabelCensus& census);

// Returns an error if the labels are measurements, which suit regression.
absl::Status CheckLabelsAreNotContinuous(const LabelCensus& census);

}  // namespace drover
