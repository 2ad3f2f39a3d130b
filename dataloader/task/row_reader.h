// The base of the classification and regression readers, whose files have a row for each example.
#pragma once

#include "dataloader/task/task_reader.h"

namespace drover {

// Reads a record with one text or a pair of texts, and encodes it as one sequence. Subclasses say
// what its label means.
class RowReader : public TaskReader {
 public:
  absl::Status Parse(const Record& record, const ParseContext& context) const final;
  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const final;
};

}  // namespace drover
