#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "dataloader/shard.h"

namespace drover {

// Writes a stream of sentences as the shards NAME-00000.bin, NAME-00001.bin, ... and counts them.
class SplitWriter {
 public:
  // A shard closes at the first document to start after `shard_tokens`, or within a document at
  // twice that. `vocabulary` must outlive this object.
  SplitWriter(Path folder, std::string name, const Vocabulary& vocabulary, int64_t shard_tokens);

  // `tokens` must not be empty, and the first sentence must start a document.
  absl::Status AddSentence(std::span<const TokenId> tokens, bool starts_document);

  absl::StatusOr<SplitInfo> Finish();

  const std::vector<int64_t>& token_counts() const { return token_counts_; }

 private:
  absl::Status CloseShard();

  Path folder_;
  std::string name_;
  const Vocabulary& vocabulary_;
  int64_t shard_tokens_;
  ShardBuilder shard_;
  SplitInfo info_;
  std::vector<int64_t> token_counts_;
  int64_t sentences_in_document_ = 0;
};

}  // namespace drover
