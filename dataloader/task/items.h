// A set of a task's items: streamed from its files, held in memory, or stored as one file.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/files.h"
#include "dataloader/task/items.pb.h"

namespace drover {

using ItemSink = std::function<absl::Status(const Item&)>;

// A sequence of at least one item, which can be iterated any number of times.
struct ItemStream {
  Task task = TASK_CLASSIFY;
  std::vector<std::string> files;  // The names of the source files, indexed by Item.file.
  // Calls the sink with each item in order, and stops at the first error.
  std::function<absl::Status(const ItemSink&)> for_each;
  // The classes that the metadata of Parquet or Arrow files names, in the order of their numbers.
  std::vector<std::string> declared_classes;
  // Further labels that are numbered as the items' are: those of the whole set if the items are a
  // sample, or those of the training set. They show whether the numbers count from 0 or from 1.
  std::vector<std::string> other_labels;
};

// Copies the stream's items into memory, in order. If `sample` is positive, keeps only a random
// sample of that many, which is the same on every call. Returns an error if the result would pass
// the size limit of a dev set.
absl::StatusOr<LabelledItems> CollectItems(const ItemStream& stream, int64_t sample = 0);

// Returns a stream over `items`, which must outlive it. Each item that it yields is complete, even
// if it is stored with repeats_second_texts.
ItemStream StreamOf(const LabelledItems& items);

// Returns a checksum of everything in `items` that a score depends on. It ignores which files and
// lines the items came from.
std::string ContentChecksum(const LabelledItems& items);

// Returns `items` as the text of a file that LoadItems can read.
std::string SerializeItems(LabelledItems items);

// Reads a file of SerializeItems' text. It counts as damaged unless it has at least one item and a
// known task.
absl::StatusOr<LabelledItems> LoadItems(const Path& path);

}  // namespace drover
