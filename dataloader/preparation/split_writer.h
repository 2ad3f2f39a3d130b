#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "dataloader/preparation/progress.pb.h"
#include "dataloader/shard.h"

namespace drover {

// The name of the shards that number `part` of `parts` writes for `split`.
std::string ShardPrefix(std::string_view split, int64_t part, int64_t parts);

// Writes a stream of sentences as the shards NAME-00000.bin, NAME-00001.bin, ... and counts them.
class SplitWriter {
 public:
  // All its state is in `progress`, which is empty at first and must outlive it. A shard closes at
  // the first document to start after `shard_tokens`, or within a document at twice that.
  SplitWriter(Path folder, std::string name, int vocab_size, int64_t shard_tokens,
              SplitProgress& progress);

  // `tokens` must not be empty, and the first sentence must start a document.
  absl::Status AddSentence(std::span<const TokenId> tokens, bool starts_document);

  // Adds to the last sentence. The shard must not have been closed since.
  void ExtendSentence(std::span<const TokenId> tokens);

  // Writes the open shard, if it has anything.
  absl::Status CloseShard();

 private:
  Path folder_;
  std::string name_;
  int64_t shard_tokens_;
  SplitProgress& progress_;
};

}  // namespace drover
