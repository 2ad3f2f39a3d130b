// A shard holds token ids with sentence and document bounds, and no masks or fixed length.
// docs/formats.md gives the bytes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "common/files.h"
#include "common/ranges.h"
#include "dataloader/dataset.pb.h"
#include "dataloader/label.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

// The starts are positions in `tokens`, rising from 0, and each document must start with a
// sentence. Returns everything but first_document.
absl::StatusOr<ShardInfo> WriteShard(const Path& path, std::span<const uint32_t> document_starts,
                                     std::span<const uint32_t> sentence_starts,
                                     std::span<const TokenId> tokens, int vocab_size);

// Adds a label for each document to the shard at `path`, and records them in `info`.
absl::Status WriteLabels(const Path& path, std::span<const Label> labels, ShardInfo& info);

// A memory-mapped shard. Positions count tokens from its start. Thread-safe.
class Shard {
 public:
  // Returns DataLoss, naming the file, unless it matches `info` and its ids are in range.
  static absl::StatusOr<Shard> Open(const Path& path, const ShardInfo& info, int vocab_size);

  int64_t documents() const { return std::ssize(document_bounds_) - 1; }

  Range Document(int64_t index) const {
    return {.begin = document_bounds_[index], .end = document_bounds_[index + 1]};
  }

  // The positions from `first` to `last`, both included, at which a sentence starts or ends.
  std::span<const uint32_t> SentenceBounds(int64_t first, int64_t last) const;

  TokenId token(int64_t position) const {
    return narrow_tokens_.empty() ? wide_tokens_[position] : narrow_tokens_[position];
  }

  // By document. Empty unless the shard is labelled.
  std::span<const Label> labels() const { return labels_; }

 private:
  bool IsConsistent(int64_t tokens, int vocab_size) const;

  MappedFile file_;
  std::span<const uint32_t> document_bounds_;
  std::span<const uint32_t> sentence_bounds_;
  std::span<const uint16_t> narrow_tokens_;  // Only one of these two is in use.
  std::span<const TokenId> wide_tokens_;
  MappedFile labels_file_;
  std::span<const Label> labels_;
};

}  // namespace drover
