// The flags that say how to read a task's labelled files.
#pragma once

#include <string>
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
    flags.Optional("--text-column,--text-field", columns_.text, "If that is not plain to see");
    flags.Optional("--pair-column", columns_.pair, "That of the second text, for pairs");
    flags.Optional("--label-column", columns_.label, "That of the class or number");
    flags.Optional("--class-order", class_order_,
                   "The classes in the order of a scored model's or a teacher's outputs, with "
                   "commas between, if its own names do not tell");
    flags.Optional("--positive-class", positive_class_,
                   "The class whose F1 is reported, instead of the mean over classes");
    flags.Number("--max-unknown", max_unknown_, 0.0, 1.0,
                 "Refuse a file with a larger share of unknown tokens");
    reading_.Declare(flags);
  }

  // Returns a stream of the items in `files`, parsed as the flags say.
  absl::StatusOr<ItemStream> Open(const LabelledFiles& files) const {
    TaskReadOptions reading{.columns = columns_};
    ASSIGN_OR_RETURN(reading.task, ParseTask(name));
    ASSIGN_OR_RETURN(reading.options, reading_.Get());
    return OpenItems(files, reading);
  }

  // Reads the items to score into memory: all of them, or a random `sample` if that is positive.
  absl::StatusOr<LabelledItems> ReadDev(const LabelledFiles& files, int64_t sample = 0) const {
    ASSIGN_OR_RETURN(const ItemStream stream, Open(files));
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
  std::string class_order_;
  std::string positive_class_;
  double max_unknown_ = kDefaultMaxUnknown;
  ReadingFlags reading_;
};

}  // namespace drover
