#pragma once

#include <optional>

#include "dataloader/dataset.pb.h"
#include "dataloader/preparation/options.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct Prepared {
  DatasetManifest manifest;
  CorpusSummary summary;
};

// Writes one part of the data set `options.out`. The last part to finish joins them all, says what
// went into the data set, and returns that; the others return nullopt. The folder appears whole or
// not at all. After a failure, the same call goes on from the last saved progress.
absl::StatusOr<std::optional<Prepared>> Prepare(const PrepareOptions& options,
                                                const Tokenizer& tokenizer);

}  // namespace drover
