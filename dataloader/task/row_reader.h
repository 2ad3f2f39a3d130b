// The base of the classification and regression readers, whose files have a row for each example.
#pragma once

#include "dataloader/task/task_reader.h"

namespace drover {

// Reads a record with one text or a pair of texts, and encodes it as one sequence. Subclasses say
// what the label column means.
class RowReader : public TaskReader {
 public:
  absl::Status Parse(const Record& record, const ParseContext& context) const final;
  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const final;

 private:
  // Stores `label`, the value in the record's label column, in `item`.
  virtual absl::Status ParseLabel(const Json& label, Item& item) const = 0;

  absl::StatusOr<Item> ParseRow(const Json& fields, const Columns& columns) const;
};

}  // namespace drover
