// A labelled data set is a data set like any other, in which a document is one example, so the
// coordinator orders and assigns it in the same way. docs/formats.md describes the files.
#pragma once

#include "dataloader/task/items.pb.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// The held-out items as text, which scoring needs.
inline constexpr const char* kDevItemsFile = "dev.json";

// Fills the empty `folder`, and says what was cut off.
absl::Status WriteLabelledData(const Path& folder, const Tokenizer& tokenizer, const TaskInfo& task,
                               const LabelledItems& train, const LabelledItems& dev);

}  // namespace drover
