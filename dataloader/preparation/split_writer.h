// Writes the shards of one split, training or held-out, for one part of a data set.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "dataloader/preparation/progress.pb.h"
#include "dataloader/shard.h"

namespace drover {

// Returns the prefix of the shard files that part number `part` of `parts` writes for `split`, such
// as "train" or "train-0003".
std::string ShardPrefix(std::string_view split, int64_t part, int64_t parts);

// Writes a stream of sentences as the shards NAME-00000.bin, NAME-00001.bin and so on, and keeps
// the split's totals.
class SplitWriter {
 public:
  // The writer keeps all its state in `progress`, so that the caller can save and restore it.
  // `progress` is empty at the start of a split, and must outlive the writer.
  //
  // A shard is closed at the first document boundary after it has `shard_tokens` tokens, or at a
  // sentence boundary inside a document once it has twice that many.
  SplitWriter(Path folder, std::string name, int vocab_size, int64_t shard_tokens,
              SplitProgress& progress);

  // Appends a sentence. `tokens` must not be empty, and the split's first sentence must start a
  // document.
  absl::Status AddSentence(std::span<const TokenId> tokens, bool starts_document);

  // Appends `tokens` to the last sentence. CloseShard must not have been called since that sentence
  // was added.
  void ExtendSentence(std::span<const TokenId> tokens);

  // Writes the open shard to its file, unless it is empty. Call this after the last sentence.
  absl::Status CloseShard();

 private:
  Path folder_;
  std::string name_;
  int64_t shard_tokens_;
  SplitProgress& progress_;
};

}  // namespace drover
