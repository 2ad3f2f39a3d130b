// The flags that override what is recognised from a file.
#pragma once

#include <string>

#include "cli/flags/command.h"
#include "dataloader/formats/read_options.h"

namespace drover {

class ReadingFlags {
 public:
  void Declare(Flags& flags);
  absl::StatusOr<ReadOptions> Get() const;

 private:
  ReadOptions options_;
  std::string format_ = "auto";
  std::string separator_;
};

}  // namespace drover
