#pragma once

#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/staging.h"

namespace drover {

// Turns the text of `options.part` into shards. It goes on from its saved progress if that was for
// the same settings and files and its shards are intact, and the result is the same either way.
absl::StatusOr<PartProgress> WritePart(const PrepareOptions& options, const Plan& plan,
                                       const Tokenizer& tokenizer, const Staging& staging);

}  // namespace drover
