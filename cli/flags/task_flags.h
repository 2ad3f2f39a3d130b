// The flags that say how to read a task's labelled files.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/flags/reading_flags.h"
#include "dataloader/task/read_items.h"

namespace drover {

// The task flags that `drover finetune` and `drover eval` share, and the reading that they control.
class TaskFlags {
 public:
  // Declares every flag except --task. Each command declares that itself, and binds it to `name`.
  void Declare(Flags& flags) {
    flags.Optional("--text-column,--text-field", columns_.text,
                   "The column that holds the text. Default: detected");
    flags.Optional("--pair-column", columns_.pair, "The column that holds a pair's second text");
    flags.Optional("--label-column", columns_.label, "The column that holds the label");
    flags.Switch("--header", header_, "A table whose columns are given by number has a header");
    flags.Switch("--no-header", no_header_, "A table's first row is an example");
    flags.Repeated("--missing-label", labels_.missing,
                   "A label that marks a row to leave out, as NA and an empty one do");
    flags.Repeated("--keep-label", labels_.kept,
                   "A label to take as it stands, although it looks like a missing one, another "
                   "spelling, a list or a measurement");
    flags.Optional("--decimal-mark", decimal_mark_, "In labels such as 1,250: comma or point");
    flags.Optional("--class-order", class_order_,
                   "The classes in the order of a scored model's or a teacher's outputs, with "
                   "commas between, if its own names do not tell");
    flags.Optional("--positive-class", positive_class_,
                   "The class whose F1 is reported, instead of the mean over classes");
    flags.Number("--max-unknown", max_unknown_, 0.0, 1.0,
                 "Refuse a file with a larger share of unknown tokens");
    reading_.Declare(flags);
  }

  // Returns the classes of the model that will be scored. See LabelOptions.
  using ModelClasses = std::function<std::vector<std::string>()>;

  // Returns a stream of the items in `files`, parsed as the flags say.
  absl::StatusOr<ItemStream> Open(const LabelledFiles& files,
                                  ModelClasses model_classes = nullptr) const {
    TaskReadOptions reading{.columns = columns_, .labels = labels_};
    reading.labels.model_classes = std::move(model_classes);
    ASSIGN_OR_RETURN(reading.task, ParseTask(name));
    ASSIGN_OR_RETURN(reading.options, reading_.Get());
    if (header_ && no_header_) return BadInput("--header and --no-header exclude each other");
    if (header_) reading.header = HeaderChoice::kPresent;
    if (no_header_) reading.header = HeaderChoice::kAbsent;
    if (decimal_mark_ == "comma" || decimal_mark_ == "point") {
      reading.labels.decimal_mark = decimal_mark_ == "comma" ? ',' : '.';
    } else if (!decimal_mark_.empty()) {
      return BadInput("--decimal-mark is '%s', but must be comma or point", decimal_mark_);
    }
    return OpenItems(files, reading);
  }

  // Reads the items to score into memory: all of them, or a random `sample` if that is positive.
  absl::StatusOr<LabelledItems> ReadDev(const LabelledFiles& files, ModelClasses model_classes,
                                        int64_t sample = 0) const {
    ASSIGN_OR_RETURN(const ItemStream stream, Open(files, std::move(model_classes)));
    ASSIGN_OR_RETURN(LabelledItems items, CollectItems(stream, sample));
    items.set_positive_class(positive_class_);
    return items;
  }

  // Returns the names in --class-order, or none if the flag was not given.
  std::vector<std::string> class_order() const {
    std::vector<std::string> names = absl::StrSplit(class_order_, ',', absl::SkipEmpty());
    for (std::string& class_name : names) absl::StripAsciiWhitespace(&class_name);
    return names;
  }

  double max_unknown() const { return max_unknown_; }

  std::string name;  // The value of --task.

 private:
  Columns columns_;
  bool header_ = false;
  bool no_header_ = false;
  LabelOptions labels_;
  std::string decimal_mark_;
  std::string class_order_;
  std::string positive_class_;
  double max_unknown_ = kDefaultMaxUnknown;
  ReadingFlags reading_;
};

}  // namespace drover
