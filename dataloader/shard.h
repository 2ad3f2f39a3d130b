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
#include "dataloader/verified_file.h"

namespace drover {

// The starts are positions in `tokens`, rising from 0, and each document must start with a
// sentence. Returns everything but first_document.
absl::StatusOr<ShardInfo> WriteShard(const Path& path, std::span<const uint32_t> document_starts,
                                     std::span<const uint32_t> sentence_starts,
                                     std::span<const TokenId> tokens, int vocab_size);

// Adds a label for each document to the shard at `path`, and records them in `info`.
absl::Status WriteLabels(const Path& path, std::span<const Label> labels, ShardInfo& info);

// An open shard. Its bounds and labels are in memory. Its tokens are read as they are needed, and
// checked each time, so a file that changes while in use never yields a wrong one. Positions count
// tokens from its start. Thread-safe.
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

  // Appends the ids at `positions`. Returns DataLoss if the file has changed there.
  absl::Status ReadTokens(Range positions, std::vector<TokenId>& ids) const;

  // By document. Empty unless the shard is labelled.
  std::span<const Label> labels() const { return labels_; }

 private:
  absl::Status Parse(std::string_view bytes, const ShardInfo& info, int vocab_size);

  VerifiedFile file_;
  std::vector<uint32_t> document_bounds_;
  std::vector<uint32_t> sentence_bounds_;
  int64_t tokens_offset_ = 0;  // In the file.
  int64_t token_bytes_ = 0;
  std::vector<Label> labels_;
};

}  // namespace drover
