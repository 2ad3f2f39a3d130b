// The flags that say how to read a task's labelled files.
#pragma once

#include <string>

#include "cli/flags/reading_flags.h"
#include "dataloader/task/reader.h"

namespace drover {

class TaskFlags {
 public:
  // All but --task, which the command declares into `name`.
  void Declare(Flags& flags) {
    flags.Optional("--text-column,--text-field", columns_.text, "If that is not plain to see");
    flags.Optional("--pair-column", columns_.pair, "That of the second text, for pairs");
    flags.Optional("--label-column", columns_.label, "That of the class or number");
    reading_.Declare(flags);
  }

  absl::StatusOr<LabelledItems> Read(const Path& input) const {
    TaskReading reading{.columns = columns_};
    ASSIGN_OR_RETURN(reading.task, ParseTask(name));
    ASSIGN_OR_RETURN(reading.options, reading_.Get());
    return ReadItems(input, reading);
  }

  std::string name;

 private:
  Columns columns_;
  ReadingFlags reading_;
};

}  // namespace drover
