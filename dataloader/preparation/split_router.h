#pragma once

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "dataloader/preparation/blocks.h"
#include "dataloader/preparation/plan.h"
#include "dataloader/preparation/split_writer.h"

namespace drover {

// Sends each block of one part's text to a split. With --heldout its file decides, and training
// blocks that a held-out file also has are left out. Otherwise its hash decides.
class Splitter {
 public:
  // Writes shards into `folder`. `options`, `plan` and `progress` must outlive this object. All its
  // state is in `progress`, except what NoteHeldOut has seen.
  Splitter(const PrepareOptions& options, const Plan& plan, const Path& folder, int vocab_size,
           PartProgress& progress);

  // Call it for all paragraphs of all --heldout files, before any training text is added.
  absl::Status NoteHeldOut(const Paragraph& paragraph);

  absl::Status Add(const Passage& passage, std::span<const TokenId> tokens) {
    return cutter_.Add(passage, tokens);
  }

  // Writes all that is left.
  absl::Status Finish();

 private:
  absl::StatusOr<PartProgress::Destination> DestinationOf(const Block& block);
  absl::Status Write(const Block& block);
  void NoteIfLowest(const Block& block);

  const PrepareOptions& options_;
  const Plan& plan_;
  PartProgress& progress_;
  SplitWriter train_;
  SplitWriter heldout_;
  BlockCutter cutter_;

  absl::flat_hash_set<uint64_t> heldout_hashes_;
  OpenDocument heldout_document_;
  BlockCutter heldout_cutter_;
};

}  // namespace drover
