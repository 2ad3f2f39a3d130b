// Gives a small corpus a held-out split. A corpus may have so few blocks that no block's hash falls
// within the held-out fraction. That is known only at the end, so the block with the lowest hash is
// then moved out of the finished training shards.
//
// Adding text to the corpus can only replace that block with a new one of lower hash, so this too
// never holds out text that an earlier, smaller data set trained on.
#pragma once

#include <span>
#include <vector>

#include "dataloader/preparation/options.h"
#include "dataloader/preparation/progress.pb.h"

namespace drover {

// Copies the training shards of `parts` from the folder `from` to new shards in `to`, moving the
// block with the lowest hash and its copies to the held-out split. Returns each part's new splits
// and document cuts.
//
// Writes nothing and returns an empty vector if some text is already held out, if the options ask
// for none, or if all blocks are copies of one.
absl::StatusOr<std::vector<PartProgress>> HoldOutLowestBlock(const PrepareOptions& options,
                                                             std::span<const PartProgress> parts,
                                                             int vocab_size, const Path& from,
                                                             const Path& to);

}  // namespace drover
