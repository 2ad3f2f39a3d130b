#include "dataloader/task/row_reader.h"

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "dataloader/task/fields.h"

namespace drover {
namespace {

// Returns the class names that the metadata of the record's file gives for `column`, or null.
const std::vector<std::string>* DeclaredClassesOf(const Record& record, const std::string& column) {
  if (record.class_names == nullptr) return nullptr;
  for (const auto& [name, classes] : *record.class_names) {
    if (absl::EqualsIgnoreCase(name, column)) return &classes;
  }
  return nullptr;
}

// Replaces a class's number in `label` by its name. Hugging Face stores -1 for no label.
absl::Status NameClass(const std::vector<std::string>& classes, std::string& label) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(label, &number)) return absl::OkStatus();
  if (number < -1 || number >= std::ssize(classes)) {
    return BadInput("the label is %d, but the file names only %d classes. Repair the record.",
                    number, classes.size());
  }
  label = number == -1 ? "" : classes[number];
  return absl::OkStatus();
}

absl::StatusOr<Item> ParseRow(const Record& record, const ParseContext& context) {
  Item item;
  if (!context.columns.chosen()) return item;  // No record so far has had a label.
  const Columns& columns = *context.columns.chosen();
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record.fields, {columns.text}));
  if (!columns.pair.empty()) {
    ASSIGN_OR_RETURN(*item.add_second_texts(), TextField(record.fields, {columns.pair}));
  }
  const Json* label = FindField(record.fields, columns.label);
  if (label == nullptr) return item;
  ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(*label));
  const std::vector<std::string>* classes = DeclaredClassesOf(record, columns.label);
  if (classes == nullptr || SpecOf(context.task).head != HEAD_CLASSES) return item;
  if (context.declared_classes.empty()) context.declared_classes = *classes;
  RETURN_IF_ERROR(NameClass(*classes, *item.mutable_label()));
  return item;
}

}  // namespace

absl::Status RowReader::Parse(const Record& record, const ParseContext& context) const {
  RETURN_IF_ERROR(context.columns.Add(record));
  return context.emit(ParseRow(record, context), IdOf(record.fields), record.where());
}

EncodedItem RowReader::Encode(const Item& item, SequenceBuilder& builder) const {
  const std::vector<TokenId> first = builder.Tokenize(item.text());
  std::vector<TokenId> second;
  if (!item.second_texts().empty()) second = builder.Tokenize(item.second_texts(0));
  EncodedItem encoded;
  encoded.sequences.push_back(builder.TruncateAndJoin(first, second));
  return encoded;
}

}  // namespace drover
