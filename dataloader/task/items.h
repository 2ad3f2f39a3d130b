#pragma once

#include "common/files.h"
#include "dataloader/task/items.pb.h"

namespace drover {

// The contents of a file that LoadItems reads.
std::string StoredItems(LabelledItems items);

// Returns DataLoss unless the file holds at least one item, of a known task.
absl::StatusOr<LabelledItems> LoadItems(const Path& path);

}  // namespace drover
