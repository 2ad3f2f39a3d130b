// A set of labelled items: streamed, held in memory, or stored as a file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/files.h"
#include "dataloader/task/items.pb.h"

namespace drover {

using ItemSink = std::function<absl::Status(const Item&)>;

// Items that can be read more than once. There is at least one.
struct ItemStream {
  Task task = TASK_CLASSIFY;
  std::vector<std::string> files;  // By Item.file.
  // Gives the sink each item in order, and stops at the first error.
  std::function<absl::Status(const ItemSink&)> for_each;
};

// Holds all the items, or a random `sample` of that many, in their order and the same each time.
// Refuses more than the limit for a set to score.
absl::StatusOr<LabelledItems> HoldItems(const ItemStream& stream, int64_t sample = 0);

// `items` must outlive the result.
ItemStream StreamOf(const LabelledItems& items);

// Covers all that a score depends on, and not where the items were read from.
std::string ContentChecksum(const LabelledItems& items);

// The contents of a file that LoadItems reads.
std::string StoredItems(LabelledItems items);

// Returns DataLoss unless the file holds at least one item, of a known task.
absl::StatusOr<LabelledItems> LoadItems(const Path& path);

}  // namespace drover
