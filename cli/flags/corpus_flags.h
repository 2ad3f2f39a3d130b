// The flags that say which text to read, and how.
#pragma once

#include <string>

#include "cli/flags/reading_flags.h"
#include "dataloader/formats/corpus.h"

namespace drover {

// Holds the TEXT argument, --text-field and the ReadingFlags of `prepare`, `vocab` and `demo`.
class CorpusFlags {
 public:
  // Adds the flags to `flags`. The command itself declares the positional argument TEXT, with
  // `inputs` as its target, because only some commands require it.
  void Declare(Flags& flags) {
    flags.Optional("--text-field", text_field_,
                   "The field or column that holds the text. Default: detected");
    reading_.Declare(flags);
  }

  absl::StatusOr<Corpus> Get() const {
    ASSIGN_OR_RETURN(ReadOptions options, reading_.Get());
    options.text_field = text_field_;
    return Corpus{inputs, options};
  }

  static constexpr const char* kTextHelp =
      "Files or folders of text, JSON, CSV, Parquet, Arrow or WET; - is standard input";
  std::vector<Path> inputs;

 private:
  std::string text_field_;
  ReadingFlags reading_;
};

}  // namespace drover
