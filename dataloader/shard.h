// Writes and reads shards. A shard stores token ids with their sentence and document boundaries. It
// has no masks and no fixed sequence length, so one data set serves any job. docs/formats.md gives
// the file format.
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

// Writes a shard to `path`, and returns its manifest entry with every field set but first_document
// and labels_checksum. `document_starts` and `sentence_starts` are increasing positions in `tokens`
// that begin with 0, and every document start must also be a sentence start.
absl::StatusOr<ShardInfo> WriteShard(const Path& path, std::span<const uint32_t> document_starts,
                                     std::span<const uint32_t> sentence_starts,
                                     std::span<const TokenId> tokens, int vocab_size);

// Writes `labels`, one for each document of the shard at `path`, to PATH.labels, and records their
// checksum in `info`.
absl::Status WriteLabels(const Path& path, std::span<const Label> labels, ShardInfo& info);

// An open shard. Its boundaries and labels are held in memory. Its tokens are read from the file on
// demand and verified on every read, so a file that changes while in use never yields a wrong
// token. All positions count tokens from the start of the shard. Thread-safe.
class Shard {
 public:
  // Reads and verifies the whole file. Returns Damaged, naming the file, unless it matches `info`
  // and all its ids are below `vocab_size`.
  static absl::StatusOr<Shard> Open(const Path& path, const ShardInfo& info, int vocab_size);

  int64_t documents() const { return std::ssize(document_bounds_) - 1; }

  // Returns the token positions of the shard's document number `index`.
  Range Document(int64_t index) const {
    return {.begin = document_bounds_[index], .end = document_bounds_[index + 1]};
  }

  // Returns the positions from `first` to `last`, both included, at which a sentence starts or
  // ends.
  std::span<const uint32_t> SentenceBounds(int64_t first, int64_t last) const;

  // Appends the tokens at `positions` to `ids`. Returns Damaged if that part of the file has
  // changed since it was opened.
  absl::Status ReadTokens(Range positions, std::vector<TokenId>& ids) const;

  // Returns one label for each document, or nothing if the data set is not labelled.
  std::span<const Label> labels() const { return labels_; }

 private:
  absl::Status Parse(std::string_view bytes, const ShardInfo& info, int vocab_size);

  VerifiedFile file_;
  std::vector<uint32_t> document_bounds_;
  std::vector<uint32_t> sentence_bounds_;
  int64_t tokens_offset_ = 0;  // The byte offset in the file at which the tokens start.
  int64_t token_bytes_ = 0;    // The size of a stored token id: 2 or 4.
  std::vector<Label> labels_;
};

}  // namespace drover
