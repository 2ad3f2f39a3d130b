// Reads regression tasks, in which the label of a text or a pair is a number.
#include "dataloader/task/fields.h"
#include "dataloader/task/row_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

class Regression final : public RowReader {
  absl::Status ParseLabel(Item& item) const override {
    if (item.label().starts_with('[')) {
      return BadInput("the labels are lists, such as %s, but an example can have only one number.",
                      Excerpt(item.label()));
    }
    ASSIGN_OR_RETURN(const double value, AsNumber(item.label(), "the label"));
    item.set_value(value);
    item.clear_label();
    return absl::OkStatus();
  }

  absl::Status AddLabels(const Item& item, const LabelIndex& /*classes*/,
                         EncodedItem& encoded) const override {
    encoded.SetLabel({.value = static_cast<float>(item.value())});
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& /*task*/,
                            const Tokenizer& /*tokenizer*/) const override {
    return absl::StrFormat("%g", example.label.value);
  }
};

}  // namespace

const TaskReader& RegressionReader() {
  static const Regression reader;
  return reader;
}

}  // namespace drover
