#include "dataloader/task/row_reader.h"

#include "dataloader/task/fields.h"

namespace drover {

absl::Status RowReader::Parse(const Record& record, const ParseContext& context) const {
  RETURN_IF_ERROR(context.columns.Add(record));
  return context.emit(ParseRow(record.fields, *context.columns.chosen()), IdOf(record.fields),
                      record.where());
}

absl::StatusOr<Item> RowReader::ParseRow(const Json& fields, const Columns& columns) const {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(fields, {columns.text}));
  if (!columns.pair.empty()) {
    ASSIGN_OR_RETURN(*item.add_second_texts(), TextField(fields, {columns.pair}));
  }
  ASSIGN_OR_RETURN(const Json* label, RequireField(fields, {columns.label}));
  RETURN_IF_ERROR(ParseLabel(*label, item));
  return item;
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
