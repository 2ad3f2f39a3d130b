// Writes a task's items as a labelled data set. That is an ordinary data set in which each document
// is one example, so the coordinator shuffles and assigns it like pretraining text.
// docs/formats.md describes the files.
#pragma once

#include "common/job/phases.h"
#include "dataloader/dataset.h"
#include "dataloader/task/items.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// The file in a labelled data set that holds the dev items as text, which scoring needs.
inline constexpr const char* kDevItemsFile = "dev.json";

struct LabelledDataOptions {
  // The stored sequence length is that of the longest example, but at least `shortest` and at most
  // task.length.
  TaskInfo task;
  int shortest = kMinSequenceLength;
  // The longest sequence length that the model was trained on before fine-tuning. A dev example
  // that is longer than both this and every training example is truncated, because its later
  // position embeddings were never trained.
  int trained_length = 0;
  double max_unknown = 1;  // The largest share of unknown tokens that any one file may have.
};

// Encodes both splits into the empty `folder`, and prints how many examples were truncated.
absl::Status WriteLabelledData(const Path& folder, const Tokenizer& tokenizer,
                               const LabelledDataOptions& options, const ItemStream& train,
                               const LabelledItems& dev);

// Moves the data set in the folder `from` into the folder `to`, replacing any data set there. Other
// files in `to` are kept.
absl::Status MoveLabelledData(const Path& from, const Path& to);

// Returns how many of `items` have the same tokens as an example in the training split of the
// labelled data set `data`, whatever their labels. `task` is that of the model being scored.
absl::StatusOr<int64_t> CountSharedWithTraining(const ItemStream& items, TaskInfo task,
                                                const Dataset& data);

}  // namespace drover
