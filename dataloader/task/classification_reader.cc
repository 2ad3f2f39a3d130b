// Reads classification tasks, in which the label of a text or a pair is the name of a class.
#include "dataloader/task/fields.h"
#include "dataloader/task/row_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

class Classification final : public RowReader {
  absl::Status ParseLabel(const Json& label, Item& item) const override {
    ASSIGN_OR_RETURN(const std::string text, AsText(label, "the label"));
    std::string_view name = Trim(text);
    if (name.empty()) return BadInput("the label is empty. Fill it in, or remove the record.");
    // pandas writes the class 1 as "1.0" if its column has ever had a missing value.
    if (name.ends_with(".0") && AsNumber(label, "").ok()) name.remove_suffix(2);
    item.set_label(name);
    return absl::OkStatus();
  }

  absl::Status AddLabels(const Item& item, const LabelIndex& classes,
                         EncodedItem& encoded) const override {
    ASSIGN_OR_RETURN(const int index, classes.Find(item.label(), item.where()));
    encoded.SetLabel({.index = index});
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& task,
                            const Tokenizer& /*tokenizer*/) const override {
    return task.labels(example.label.index);
  }
};

}  // namespace

const TaskReader& ClassificationReader() {
  static const Classification reader;
  return reader;
}

}  // namespace drover
