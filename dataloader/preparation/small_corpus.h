// A corpus may be too small for any block's hash to fall within the held-out share. That shows only
// at the end, so the block with the lowest hash is then moved out of the training shards. More text
// can only bring lower hashes, so this too never holds out what was trained on before.
#pragma once

#include <span>
#include <vector>

#include "dataloader/preparation/options.h"
#include "dataloader/preparation/progress.pb.h"

namespace drover {

// Writes all the text of `parts`, whose shards are in `from`, to new shards in `to`, with the
// lowest block and its copies held out. Returns each part's new splits and document cuts. Returns
// none, and writes nothing, if something is held out already, nothing is to be, or all the blocks
// are equal.
absl::StatusOr<std::vector<PartProgress>> HoldOutLowestBlock(const PrepareOptions& options,
                                                             std::span<const PartProgress> parts,
                                                             int vocab_size, const Path& from,
                                                             const Path& to);

}  // namespace drover
