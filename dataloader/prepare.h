#pragma once

#include <cstdint>

#include "dataloader/dataset.pb.h"
#include "dataloader/text/corpus.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct PrepareOptions {
  Corpus corpus;
  std::vector<Path> heldout;  // If empty, a share of the corpus's documents is held out.
  Path out;
  double heldout_fraction = 0.01;
  double max_unknown = 0.2;  // A larger share of unknown tokens means the wrong vocabulary.
  int64_t shard_tokens = int64_t{1} << 22;
  int64_t threads = 1;  // The output does not depend on it.
};

// Writes the data set `options.out`, whole or not at all, and says what went into it.
absl::Status Prepare(const PrepareOptions& options, const Tokenizer& tokenizer);

}  // namespace drover
