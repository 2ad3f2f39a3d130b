// Reads classification tasks, in which the label of a text or a pair is the name of a class.
#include "dataloader/task/row_reader.h"

namespace drover {
namespace {

class Classification final : public RowReader {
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
