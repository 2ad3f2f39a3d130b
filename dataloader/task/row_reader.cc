#include "dataloader/task/row_reader.h"

#include "absl/strings/match.h"
#include "dataloader/task/fields.h"

namespace drover {

const std::vector<std::string>* LoadDeclaredClasses(const Record& record, const std::string& column,
                                                    const ParseContext& context) {
  if (context.declared_classes.empty() && record.class_names != nullptr) {
    for (const auto& [name, classes] : *record.class_names) {
      if (absl::EqualsIgnoreCase(name, column)) context.declared_classes = classes;
    }
  }
  return context.declared_classes.empty() ? nullptr : &context.declared_classes;
}

absl::Status RowReader::ParseRowLabel(const Record& record, const ParseContext& context,
                                      Item& item) const {
  const std::optional<Columns>& columns = context.columns.chosen();
  const Json* label = columns ? FindField(record.fields, columns->label) : nullptr;
  if (label == nullptr) return absl::OkStatus();
  ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(*label));
  if (SpecOf(context.task).head != HEAD_CLASSES) return absl::OkStatus();
  const std::vector<std::string>* classes = LoadDeclaredClasses(record, columns->label, context);
  return classes == nullptr ? absl::OkStatus() : NameClass(*classes, *item.mutable_label());
}

absl::StatusOr<Item> RowReader::ParseRow(const Record& record, const ParseContext& context) const {
  Item item;
  // No columns are chosen until a record has a label.
  if (const std::optional<Columns>& columns = context.columns.chosen()) {
    ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record.fields, {columns->text}));
    if (!columns->pair.empty()) {
      ASSIGN_OR_RETURN(*item.add_second_texts(), TextField(record.fields, {columns->pair}));
    }
  }
  if (context.has_labels) RETURN_IF_ERROR(ParseRowLabel(record, context, item));
  return item;
}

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
