// The flags that say whether a table has a header.
#pragma once

#include "cli/flags/command.h"
#include "dataloader/task/columns.h"

namespace drover {

// The --header and --no-header flags.
class HeaderFlags {
 public:
  void Declare(Flags& flags) {
    flags.Switch("--header", header_, "A table whose columns are given by number has a header");
    flags.Switch("--no-header", no_header_, "A table's first row is an example");
  }

  absl::StatusOr<HeaderChoice> Get() const {
    if (header_ && no_header_) return BadInput("--header and --no-header exclude each other");
    if (header_) return HeaderChoice::kPresent;
    return no_header_ ? HeaderChoice::kAbsent : HeaderChoice::kDetect;
  }

 private:
  bool header_ = false;
  bool no_header_ = false;
};

}  // namespace drover
