// Writes the shards of one part of a data set. With --parts N, each of N processes writes one part.
#pragma once

#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/staging.h"

namespace drover {

// Tokenizes the text of part `options.part` into shards in `staging`, and returns the part's final
// progress. Resumes from saved progress if that was made with the same settings and files and its
// shards are intact. The result is the same whether or not it resumed.
absl::StatusOr<PartProgress> WritePart(const PrepareOptions& options, const PreparePlan& plan,
                                       const Tokenizer& tokenizer, const Staging& staging);

}  // namespace drover
