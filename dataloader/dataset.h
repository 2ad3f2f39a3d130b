#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/job/job.pb.h"
#include "dataloader/shard.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

enum class Split : uint8_t { kTrain, kHeldout };

// If `status` says that a file of a data set is damaged, adds what to do about it.
absl::Status WithDataRemedy(const absl::Status& status);

// Adds the counts and shards of `later` to `split`, numbering its documents on from there.
void AppendSplit(const SplitInfo& later, SplitInfo& split);

// A folder written by `drover prepare`, or a mix of several. Thread-safe.
class Dataset {
 public:
  static constexpr const char* kManifestFile = "manifest.json";

  // Reads the manifest, tokenizer and token counts, and checks that they belong together. Shards
  // are opened, and verified, when first used.
  static absl::StatusOr<std::unique_ptr<Dataset>> Open(const Path& folder);

  // Opens `config.path`, or else joins those of `config.mix`, which must have one vocabulary. The
  // folder of a mix is that of its first data set.
  static absl::StatusOr<std::unique_ptr<Dataset>> Open(const DataConfig& config);

  // Completes a folder that has its shards. `token_counts` are by id, over the training split.
  static absl::Status Finish(const Path& folder, DatasetManifest manifest,
                             const Tokenizer& tokenizer, std::span<const int64_t> token_counts);

  const Path& folder() const { return folder_; }
  Path tokenizer_folder() const { return folder_ / kTokenizerFolder; }
  const Tokenizer& tokenizer() const { return *tokenizer_; }

  const DatasetManifest& manifest() const { return manifest_; }

  const SplitInfo& info(Split split) const {
    return split == Split::kTrain ? manifest_.train() : manifest_.heldout();
  }

  // Identifies the tokenizer and the training shards, wherever the folder is moved.
  std::string fingerprint() const;

  // By id: minus the log of its frequency in the training split, with one added to every count. In
  // a mix, the frequencies are weighted.
  const std::vector<float>& unigram_losses() const { return unigram_losses_; }

  // Returns DataLoss if the shard is damaged. Those opened last stay open, so a repeated call is
  // cheap.
  absl::StatusOr<std::shared_ptr<const Shard>> OpenShard(Split split, int index) const;

  // Checks the shards' contents for up to `seconds`, and then the sizes of the rest for as long
  // again. Returns how many it left unread.
  absl::StatusOr<int> Verify(double seconds) const;

 private:
  static constexpr const char* kTokenizerFolder = "tokenizer";

  Dataset() = default;

  absl::Status LoadUnigramLosses();
  void MixIn(const Dataset& other, double share, std::vector<double>& frequencies);

  Path folder_;
  DatasetManifest manifest_;
  std::unique_ptr<Tokenizer> tokenizer_;
  std::vector<float> unigram_losses_;

  mutable std::mutex mutex_;
  // Guarded by `mutex_`. The newest comes first.
  mutable std::deque<std::pair<const ShardInfo*, std::shared_ptr<const Shard>>> open_shards_;
};

}  // namespace drover
