// The entry point of `drover prepare`, which turns a corpus into a data set of token shards.
#pragma once

#include <optional>

#include "dataloader/dataset.pb.h"
#include "dataloader/preparation/options.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// The manifest of the finished data set, and a summary of what was read and dropped.
struct PrepareResult {
  DatasetManifest manifest;
  CorpusSummary summary;
};

// Writes part `options.part` of the data set `options.out`. The last part to finish joins all the
// parts, prints a report, and returns the result; the other parts return std::nullopt.
//
// The output folder appears complete or not at all. After a failure, the same call resumes from the
// last saved progress.
absl::StatusOr<std::optional<PrepareResult>> Prepare(const PrepareOptions& options,
                                                     const Tokenizer& tokenizer);

}  // namespace drover
