// A labelled data set is a data set like any other, in which a document is one example, so the
// coordinator orders and assigns it in the same way. docs/formats.md describes the files.
#pragma once

#include "common/job/phases.h"
#include "dataloader/task/items.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// The held-out items as text, which scoring needs.
inline constexpr const char* kDevItemsFile = "dev.json";

struct LabelledDataOptions {
  // The data set's length is that of its longest example, from `shortest` up to the task's.
  TaskInfo task;
  int shortest = kShortestLength;
  // Of the model, before fine-tuning. Past both this and the longest training example, a dev
  // example would meet positions that were never trained, so it is cut there.
  int trained_length = 0;
  double max_unknown = 1;  // The share of each file's tokens.
};

// Fills the empty `folder`, and says what was cut off.
absl::Status WriteLabelledData(const Path& folder, const Tokenizer& tokenizer,
                               const LabelledDataOptions& options, const ItemStream& train,
                               const LabelledItems& dev);

// Moves the data set in the folder `from` into `to`, in place of any that is there. Other files in
// `to` stay.
absl::Status MoveLabelledData(const Path& from, const Path& to);

}  // namespace drover
