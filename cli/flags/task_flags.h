// The flags that say how to read a task's labelled files.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "cli/flags/header_flags.h"
#include "cli/flags/reading_flags.h"
#include "common/console.h"
#include "dataloader/task/read_items.h"
#include "dataloader/text/unicode.h"

namespace drover {

// The task flags that `drover finetune` and `drover eval` share, and the reading that they control.
class TaskFlags {
 public:
  // Declares every flag except --task. Each command declares that itself, and binds it to `name`.
  void Declare(Flags& flags) {
    flags.Optional("--text-column,--text-field", columns_.text,
                   "The column that holds the text. Default: detected");
    flags.Optional("--pair-column", columns_.pair, "The column that holds a pair's second text");
    flags.Optional("--negative-column", columns_.negative,
                   "With --task embed: the column of a text that does not match the first");
    flags.Optional("--label-column", columns_.label,
                   "The column that holds the label, or A,B,C for a 0/1 column for each class");
    flags.Optional("--label-names", label_names_,
                   "The names of labels that are numbers from 0: with commas between, or a file "
                   "with one on each line");
    flags.Optional("--label-separator", labels_.separator,
                   "With --task multilabel: what stands between the classes in a cell");
    header_.Declare(flags);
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
    ASSIGN_OR_RETURN(reading.header, header_.Get());
    ASSIGN_OR_RETURN(reading.labels.names, LabelNames());
    for (const auto& [is_unused, flag] :
         {std::pair(!columns_.negative.empty() && reading.task != TASK_EMBED, "--negative-column"),
          std::pair(!labels_.separator.empty() && reading.task != TASK_MULTILABEL,
                    "--label-separator"),
          std::pair(!label_names_.empty() && !HasOwnClasses(reading.task), "--label-names"),
          std::pair(!positive_class_.empty() &&
                        (reading.task == TASK_TOKENS || reading.task == TASK_MULTILABEL),
                    "--positive-class")}) {
      if (is_unused) return BadInput("%s has no use with --task %s. Leave it out.", flag, name);
    }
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
    return CollectDev(stream, sample);
  }

  // Like ReadDev, from a stream that Open has returned.
  absl::StatusOr<LabelledItems> CollectDev(const ItemStream& stream, int64_t sample = 0) const {
    ASSIGN_OR_RETURN(LabelledItems items, CollectItems(stream, sample));
    if (stream.task == TASK_EMBED && items.items(0).second_texts().empty()) {
      return BadInput(
          "%s: single texts give no score. Give a --dev with pairs, and name its second column "
          "with --pair-column if need be.",
          items.items(0).where());
    }
    if (stream.task == TASK_EMBED && !items.items(0).scored() &&
        items.items_size() > kMaxSearches) {
      return BadInput(
          "%s: the set to score passes %s pairs here, which is the limit, since each is compared "
          "with all. Give a part of it, or score a sample with `drover eval --examples`.",
          items.items(kMaxSearches).where(), WithCommas(kMaxSearches));
    }
    items.set_positive_class(positive_class_);
    // Class 1 stays the positive one when it gets a name.
    ASSIGN_OR_RETURN(const std::vector<std::string> names, LabelNames());
    if (positive_class_.empty() && stream.task == TASK_CLASSIFY && names.size() == 2)
      items.set_positive_class(names[1]);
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
  static constexpr int kMaxSearches = 200'000;

  // Returns the names that --label-names gives, itself or in a file.
  absl::StatusOr<std::vector<std::string>> LabelNames() const {
    const bool is_file =
        !label_names_.empty() && (Exists(label_names_) || !absl::StrContains(label_names_, ','));
    ASSIGN_OR_RETURN(const std::string text,
                     is_file ? ReadFile(label_names_, kMaxClassNameBytes) : label_names_);
    std::vector<std::string> names =
        absl::StrSplit(absl::StripPrefix(text, kByteOrderMark),
                       absl::ByAnyChar(is_file ? "\r\n" : ","), absl::SkipWhitespace());
    for (std::string& class_name : names) absl::StripAsciiWhitespace(&class_name);
    if (std::set(names.begin(), names.end()).size() == names.size()) return names;
    return BadInput("--label-names has a name twice. Give each class its own.");
  }

  Columns columns_;
  HeaderFlags header_;
  std::string label_names_;
  LabelOptions labels_;
  std::string decimal_mark_;
  std::string class_order_;
  std::string positive_class_;
  double max_unknown_ = kDefaultMaxUnknown;
  ReadingFlags reading_;
};

}  // namespace drover
