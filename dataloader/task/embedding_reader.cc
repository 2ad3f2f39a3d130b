// Reads the examples that teach embeddings: an anchor with a positive and perhaps a negative, two
// texts with a score for their similarity or, for a student, single texts.
#include "dataloader/task/fields.h"
#include "dataloader/task/row_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

absl::StatusOr<Item> ParseTexts(const Json& record, const Columns& columns) {
  Item item;
  ASSIGN_OR_RETURN(*item.mutable_text(), TextField(record, {columns.text}));
  for (const std::string& column : {columns.pair, columns.negative}) {
    if (column.empty()) continue;
    ASSIGN_OR_RETURN(*item.add_second_texts(), TextField(record, {column}));
    if (!Trim(*item.second_texts().rbegin()).empty()) continue;
    return BadInput("%s is empty. Repair or remove the record.", Excerpt(column));
  }
  item.set_scored(!columns.label.empty());
  if (const Json* score = item.scored() ? FindField(record, columns.label) : nullptr) {
    ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(*score));
  }
  return item;
}

class Embedding final : public TaskReader {
  absl::Status Parse(const Record& record, const ParseContext& context) const override {
    RETURN_IF_ERROR(context.columns.Add(record));
    return context.emit(ParseTexts(record.fields, context.columns.chosen().value_or(Columns())),
                        IdOf(record.fields), record.where());
  }

  absl::Status ParseLabel(Item& item) const override {
    if (!item.scored()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const double score, AsNumber(item.label(), "the score"));
    item.set_value(score);
    item.clear_label();
    return absl::OkStatus();
  }

  EncodedItem Encode(const Item& item, SequenceBuilder& builder) const override {
    EncodedItem encoded{.sequences_per_example = 1 + item.second_texts_size()};
    encoded.sequences.push_back(
        builder.TruncateAndJoin(builder.TokenizeWithPrompt(item.text()), {}));
    for (const std::string& text : item.second_texts()) {
      encoded.sequences.push_back(builder.TruncateAndJoin(builder.TokenizeWithPrompt(text), {}));
    }
    return encoded;
  }

  absl::Status AddLabels(const Item& item, const LabelIndex& /*classes*/,
                         EncodedItem& encoded) const override {
    encoded.SetLabel({.index = encoded.sequences_per_example,
                      .last = item.scored() ? 1 : 0,
                      .value = static_cast<float>(item.value())});
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& /*task*/,
                            const Tokenizer& /*tokenizer*/) const override {
    const Label& label = example.label;
    if (label.has_score()) return absl::StrFormat("one of a pair with the score %g", label.value);
    return label.text_count() == 1   ? "a single text"
           : label.text_count() == 2 ? "one of a pair"
                                     : "one of a triple";
  }
};

}  // namespace

const TaskReader& EmbeddingReader() {
  static const Embedding reader;
  return reader;
}

}  // namespace drover
