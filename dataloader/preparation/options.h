#pragma once

#include <cstdint>
#include <vector>

#include "dataloader/formats/corpus.h"

namespace drover {

struct PrepareOptions {
  Corpus corpus;
  std::vector<Path> heldout;  // If empty, a share of the corpus's blocks is held out.
  Path out;
  double heldout_fraction = 0.01;
  double max_unknown = kDefaultMaxUnknown;  // In any one file.
  bool deduplicate = false;
  int64_t shard_tokens = int64_t{1} << 22;  // See SplitWriter.
  int64_t parts = 1;                        // Each is made by a process of its own.
  int64_t part = 0;                         // The one that this process makes.
  // The output depends on neither of these.
  int64_t threads = 1;
  double save_seconds = 10;  // Between saves of the progress.
};

}  // namespace drover
