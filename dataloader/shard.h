// Writes and reads shards. A shard stores token ids with their sentence and document boundaries. It
// has no masks and no fixed sequence length, so one data set serves any job. A small index beside
// it lets a reader find and verify any part without reading the rest. docs/formats.md gives the
// file formats.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "common/files.h"
#include "common/ranges.h"
#include "dataloader/dataset.pb.h"
#include "dataloader/label.h"
#include "dataloader/masking.h"
#include "dataloader/tokenizer/vocabulary.h"
#include "dataloader/verified_file.h"

namespace drover {

// Returns the path of the index that belongs to the shard at `shard`.
Path ShardIndexPath(Path shard);

// Writes a shard to `path`, with its index, and returns its manifest entry with every field set but
// first_document and labels_checksum. `document_starts` and `sentence_starts` are increasing
// positions in `tokens` that begin with 0, and every document start must also be a sentence start.
absl::StatusOr<ShardInfo> WriteShard(const Path& path, std::span<const uint32_t> document_starts,
                                     std::span<const uint32_t> sentence_starts,
                                     std::span<const TokenId> tokens, int vocab_size);

// Writes `labels`, one for each document of the shard at `path`, and then the `targets` that they
// refer to, to PATH.labels. Records their checksum in `info`.
absl::Status WriteLabels(const Path& path, std::span<const Label> labels,
                         std::span<const Target> targets, ShardInfo& info);

// Returns Damaged unless the shard at `path` and its index have the checksums in `info`.
absl::Status VerifyShardChecksums(const Path& path, const ShardInfo& info);

// An open shard. Its index, document boundaries and labels are held in memory. Sentence boundaries
// and tokens are read on demand and verified as they are read, so a damaged file never yields a
// wrong token. Every error of damage names the file. All positions count tokens from the start of
// the shard. Thread-safe.
class Shard {
 public:
  // Returns Damaged unless what it reads matches `info`. A shard that was stored without an index
  // is read whole, to compute one.
  static absl::StatusOr<Shard> Open(const Path& path, const ShardInfo& info, int vocab_size);

  // Opens the shard and reads all of it, and returns any error that a reader could meet.
  static absl::Status Verify(const Path& path, const ShardInfo& info, int vocab_size);

  int64_t documents() const { return std::ssize(document_bounds_) - 1; }

  // Returns the token positions of the shard's document number `index`.
  Range Document(int64_t index) const {
    return {.begin = document_bounds_[index], .end = document_bounds_[index + 1]};
  }

  // Returns the positions from `first` to `last`, both included, at which a sentence starts or
  // ends. The result is valid while this object lives.
  absl::StatusOr<std::span<const uint32_t>> SentenceBounds(int64_t first, int64_t last) const;

  // Appends the tokens at `positions` to `ids`.
  absl::Status ReadTokens(Range positions, std::vector<TokenId>& ids) const;

  // Starts fetching the tokens and sentence boundaries at `positions` from storage, and does not
  // wait. `positions` may reach beyond the shard.
  void Prefetch(Range positions) const;

  // Returns one label for each document, or nothing if the data set is not labelled.
  std::span<const Label> labels() const { return labels_; }

  // Returns the targets that the labels refer to, or nothing if they hold no lists.
  std::span<const Target> targets() const { return targets_; }

 private:
  // The sentence boundaries, which are read from the file in chunks.
  struct SentenceCache {
    std::mutex mutex;
    std::vector<bool> is_chunk_read;  // Guarded by `mutex`.
    // A chunk's elements are written once, under `mutex`. Until then they take no memory.
    std::unique_ptr<uint32_t[]> bounds;  // NOLINT(modernize-avoid-c-arrays)
  };

  absl::Status ReadDocumentBounds(const ShardInfo& info);
  absl::Status ReadLabels(const Path& path, const ShardInfo& info);
  // Returns the chunks that hold the boundaries from position `first` to `last`.
  Range ChunksOf(int64_t first, int64_t last) const;
  // Returns the numbers of the sentence boundaries in `chunks`.
  Range BoundsIn(Range chunks) const;
  absl::Status ReadChunk(int64_t chunk) const;
  Range BytesOfBounds(Range bounds) const;
  Range BytesOfTokens(Range positions) const;
  absl::Status DisorderError() const;

  VerifiedFile file_;
  int vocab_size_ = 0;
  int64_t sentences_ = 0;
  int64_t tokens_ = 0;
  std::vector<uint32_t> document_bounds_;
  std::vector<uint32_t> chunk_starts_;  // The first sentence boundary of each chunk.
  std::unique_ptr<SentenceCache> sentence_cache_;
  std::vector<Label> labels_;
  std::vector<Target> targets_;
};

}  // namespace drover
