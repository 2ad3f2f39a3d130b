// Decides which text of a corpus is held out and which is trained on.
#pragma once

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "dataloader/preparation/blocks.h"
#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/split_writer.h"

namespace drover {

// Cuts one part's text into blocks, and writes each block to the training or the held-out split.
// With --heldout, the block's file decides, and training blocks that also occur in a held-out file
// are dropped. Without it, the block's hash decides.
class SplitRouter {
 public:
  // Shards are written into `folder`. The other arguments must outlive this object.
  // All of the router's state is kept in `progress`, except for the hashes that RecordHeldOut
  // collects, which must be collected again after resuming.
  SplitRouter(const PrepareOptions& options, const PreparePlan& plan, const Path& folder,
              const Tokenizer& tokenizer, PartProgress& progress);

  // Remembers the blocks of a --heldout file, so that their copies can be dropped from training.
  // Call this for every paragraph of every such file before adding any training text.
  absl::Status RecordHeldOut(const Paragraph& paragraph);

  // Adds the next chunk of the part's text, with its tokens.
  absl::Status Add(const SentenceChunk& chunk, std::span<const TokenId> tokens) {
    return cutter_.Add(chunk, tokens);
  }

  // Writes the buffered text and closes the last shard of each split.
  absl::Status Finish();

 private:
  absl::StatusOr<PartProgress::Destination> DestinationOf(const TextBlock& block);
  absl::Status Write(const TextBlock& block);
  // Records the position of `block`, which was just written, if its hash is the lowest so far and
  // nothing has been held out yet. See small_corpus.h.
  void TrackLowestBlock(const TextBlock& block);

  const PrepareOptions& options_;
  const PreparePlan& plan_;
  const Tokenizer& tokenizer_;
  PartProgress& progress_;
  SplitWriter train_;
  SplitWriter heldout_;
  BlockCutter cutter_;

  // RecordHeldOut cuts the --heldout files with a cutter of its own, and keeps only the hashes.
  absl::flat_hash_set<uint64_t> heldout_hashes_;
  OpenDocument heldout_document_;
  BlockCutter heldout_cutter_;
};

}  // namespace drover
