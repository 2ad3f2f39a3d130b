// The flags that say which text to read, and how.
#pragma once

#include <string>

#include "cli/command.h"
#include "dataloader/text/corpus.h"

namespace drover {

class CorpusFlags {
 public:
  // All but TEXT, which the command declares into `inputs`.
  void Declare(Flags& flags);

  absl::StatusOr<Corpus> Get() const;

  static constexpr const char* kTextHelp =
      "Files or folders of text, JSON, CSV or Parquet, compressed or not; - is standard input";
  std::vector<Path> inputs;

 private:
  ReadOptions reading_;
  std::string format_ = "auto";
  std::string separator_;
};

}  // namespace drover
