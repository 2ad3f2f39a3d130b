// The options of `drover prepare`.
#pragma once

#include <cstdint>
#include <vector>

#include "dataloader/formats/corpus.h"

namespace drover {

// What to prepare and how. Most fields mirror the command-line flag of the same name.
struct PrepareOptions {
  Corpus corpus;
  // Text for the held-out split. If empty, `heldout_fraction` of the corpus is held out instead.
  std::vector<Path> heldout;
  Path out;
  double heldout_fraction = 0.01;
  // The largest allowed fraction of unknown tokens in any one file.
  double max_unknown = kDefaultMaxUnknown;
  bool deduplicate = false;
  // The target number of tokens in a shard; see SplitWriter.
  int64_t shard_tokens = int64_t{1} << 22;
  int64_t parts = 1;  // How many processes share the work.
  int64_t part = 0;   // Which of those processes this is, from 0.
  // `threads` and `save_seconds` affect only speed, never the output.
  int64_t threads = 1;
  double save_seconds = 10;  // The interval between saves of the progress.
};

}  // namespace drover
