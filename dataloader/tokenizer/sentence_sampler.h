#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataloader/formats/corpus.h"

namespace drover {

// Draws up to `count` sentences from all of the corpus, and never holds more than that many. Longer
// ones are first cut into parts of up to 1 kB.
//
// Without `weights`, every sentence is as likely as any other. With one for each of the corpus's
// inputs, each input supplies its weight's share, and one that has too few supplies some twice.
absl::StatusOr<std::vector<std::string>> SampleSentences(const Corpus& corpus,
                                                         const std::vector<double>& weights,
                                                         int64_t count);

}  // namespace drover
