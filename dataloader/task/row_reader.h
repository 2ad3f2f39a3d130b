// The base of the readers whose files have a row for each example, with one text or a pair.
#pragma once

#include "dataloader/task/task_reader.h"

namespace drover {

// Reads a record with one text or a pair of texts, and encodes it as one sequence. Subclasses say
// what its label means.
class RowReader : public TaskReader {
 public:
  absl::Status Parse(const Record& record, const ParseContext& context) const final;
  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const final;

 private:
  // Sets the label of `item`, if the record has one. By default, that is the text of one cell.
  virtual absl::Status ParseRowLabel(const Record& record, const ParseContext& context,
                                     Item& item) const;

  absl::StatusOr<Item> ParseRow(const Record& record, const ParseContext& context) const;
};

// Returns the names of the class numbers in `column`, or null if it has none: those of
// --label-names, or else those in the metadata of the record's file. It keeps them in
// context.declared_classes.
const std::vector<std::string>* LoadDeclaredClasses(const Record& record, const std::string& column,
                                                    const ParseContext& context);

}  // namespace drover
