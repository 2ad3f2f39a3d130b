// Reads multi-label classification, in which a text or a pair has any number of classes.
#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "dataloader/task/fields.h"
#include "dataloader/task/label_census.h"
#include "dataloader/task/missing_labels.h"
#include "dataloader/task/row_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Gives `item` the name of each of `columns` that the record has a 1 in.
absl::Status ParseIndicators(const Json& record, const std::vector<std::string>& columns,
                             Item& item) {
  // There may be thousands of columns, so each search starts where the last one ended.
  auto next = record.begin();
  for (const std::string& column : columns) {
    while (next != record.end() && next.key() != column) ++next;
    const Json* value = next != record.end() ? &*next : FindField(record, column);
    if (next == record.end()) next = record.begin();
    if (value == nullptr) continue;
    const std::optional<bool> is_set = AsIndicator(*value);
    if (!is_set && MissingMarkOf(AsLabel(*value).value_or("?")) == MissingMark::kYes) {
      item.clear_labels();
      item.set_label(kMissingLabel);
      return absl::OkStatus();
    }
    if (!is_set) {
      return BadInput(
          "%s is %s, but a class's column must be 0 or 1. Repair the record, or name the columns "
          "of the classes as --label-column A,B,C.",
          Excerpt(column), Excerpt(value->is_string() ? value->get<std::string>() : Dump(*value)));
    }
    if (*is_set) item.add_labels(column);
  }
  return absl::OkStatus();
}

class MultiLabel final : public RowReader {
  // A list goes into Item.labels. A cell stays in Item.label, since only the whole set shows how to
  // split it.
  absl::Status ParseRowLabel(const Record& record, const ParseContext& context,
                             Item& item) const override {
    if (!context.columns.chosen()) {
      item.set_label(kMissingLabel);
      return absl::OkStatus();
    }
    const Columns& columns = *context.columns.chosen();
    if (!columns.indicators.empty()) {
      if (context.declared_classes.empty()) context.declared_classes = columns.indicators;
      return ParseIndicators(record.fields, columns.indicators, item);
    }
    LoadDeclaredClasses(record, columns.label, context);
    const Json* value = FindField(record.fields, columns.label);
    if (value == nullptr || value->is_null()) {
      item.set_label(kMissingLabel);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const auto list, AsTextList(*value, "a label"));
    if (list) {
      item.mutable_labels()->Assign(list->begin(), list->end());
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(*item.mutable_label(), AsLabel(*value));
    return absl::OkStatus();
  }

  absl::Status AddLabels(const Item& item, const LabelIndex& classes,
                         EncodedItem& encoded) const override {
    std::set<int> outputs;
    for (const std::string& label : item.labels()) {
      ASSIGN_OR_RETURN(const int output, classes.Find(label, item.where()));
      outputs.insert(output);
    }
    for (const int output : outputs) encoded.sequences[0].targets.push_back({0, output});
    return absl::OkStatus();
  }

  std::string DescribeLabel(const Example& example, const TaskInfo& task,
                            const Tokenizer& /*tokenizer*/) const override {
    if (example.targets.empty()) return "no class";
    return absl::StrJoin(example.targets, ", ", [&](std::string* text, const Target& target) {
      absl::StrAppend(text, task.labels(target.id));
    });
  }
};

}  // namespace

const TaskReader& MultiLabelReader() {
  static const MultiLabel reader;
  return reader;
}

}  // namespace drover
