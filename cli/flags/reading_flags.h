// The flags that say how to read a corpus or a labelled file.
#pragma once

#include <string>

#include "cli/flags/command.h"
#include "dataloader/formats/read_options.h"

namespace drover {

// Holds --format, --encoding, --separator, --no-quotes, --totals and --skip-bad.
class ReadingFlags {
 public:
  // Adds the flags to `flags`, which stores their values in this object when it parses.
  void Declare(Flags& flags);
  // Returns the parsed values, or BadInput if one is not valid.
  absl::StatusOr<ReadOptions> Get() const;

 private:
  ReadOptions options_;
  std::string format_ = "auto";
  std::string separator_;
  std::string totals_;
};

}  // namespace drover
