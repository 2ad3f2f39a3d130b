// Finds the records of a JSON file without holding more than one of them.
#pragma once

#include "dataloader/text/documents.h"

namespace drover {

// One on each line.
absl::Status ReadJsonLines(LineReader& lines, Documents& documents);

// The elements of an array, or objects one after another, however their lines are broken.
absl::Status ReadJsonValues(LineReader& lines, Documents& documents);

}  // namespace drover
