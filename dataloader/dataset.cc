#include "dataloader/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/console.h"
#include "common/manifest_io.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;
constexpr const char* kManifestFile = "manifest.json";
constexpr const char* kTokenCountsFile = "token_counts.bin";

// Room for the groups of shards that neighbouring steps and an evaluation read.
constexpr size_t kOpenShards = 64;

absl::Status WithRemedy(const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return Damaged("%s. Restore the file, or run `drover prepare` again.", status.message());
}

bool AddsUp(const SplitInfo& split) {
  int64_t tokens = 0;
  int64_t last_document = -1;
  for (const ShardInfo& shard : split.shards()) {
    const int64_t new_documents = shard.first_document() - last_document;
    if (shard.documents() < 1 || shard.tokens() < 1 || shard.first_document() < 0 ||
        (new_documents != 0 && new_documents != 1)) {
      return false;
    }
    tokens += shard.tokens();
    last_document = shard.first_document() + shard.documents() - 1;
  }
  return tokens == split.tokens() && last_document + 1 == split.documents();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Dataset>> Dataset::Open(const Path& folder) {
  const Path path = folder / kManifestFile;
  if (!Exists(path)) {
    return BadInput("%s %s. Make a data set with: drover prepare TEXT --tokenizer T --out DATA",
                    folder.string(),
                    Exists(folder) ? "is not a prepared data set" : "does not exist");
  }
  auto data = std::make_unique<Dataset>();
  data->folder_ = folder;
  ASSIGN_OR_RETURN(data->manifest_, ReadManifest<DatasetManifest>(path, kFormatVersion));
  const DatasetManifest& manifest = data->manifest_;
  if (manifest.train().tokens() == 0 || !AddsUp(manifest.train()) || !AddsUp(manifest.heldout())) {
    return WithRemedy(Damaged("%s is damaged: its counts do not add up", path.string()));
  }
  ASSIGN_OR_RETURN(data->tokenizer_,
                   LoadTokenizer(data->tokenizer_folder(), manifest.tokenizer_fingerprint()));
  RETURN_IF_ERROR(WithRemedy(data->LoadUnigramLosses()));
  return data;
}

absl::Status Dataset::Finish(const Path& folder, DatasetManifest manifest,
                             const Tokenizer& tokenizer, std::span<const int64_t> token_counts) {
  manifest.set_format_version(kFormatVersion);
  manifest.set_tokenizer_fingerprint(tokenizer.fingerprint());
  manifest.set_vocab_size(tokenizer.vocabulary().size());
  manifest.set_token_counts_checksum(ChecksumOf(AsBytes(token_counts)));
  RETURN_IF_ERROR(tokenizer.Save(folder / "tokenizer"));
  RETURN_IF_ERROR(WriteFileAtomically(folder / kTokenCountsFile, AsBytes(token_counts)));
  return WriteManifest(folder / kManifestFile, manifest);
}

absl::Status Dataset::LoadUnigramLosses() {
  const int64_t size = tokenizer_->vocabulary().size();
  ASSIGN_OR_RETURN(const MappedFile file,
                   MappedFile::OpenVerified(folder_ / kTokenCountsFile,
                                            {size * 8, manifest_.token_counts_checksum()}));
  const std::span counts(reinterpret_cast<const int64_t*>(file.bytes().data()), size);
  const double log_total = std::log(std::accumulate(counts.begin(), counts.end(), size));
  for (const int64_t count : counts) {
    unigram_losses_.push_back(static_cast<float>(log_total - std::log(count + 1)));
  }
  return absl::OkStatus();
}

std::string Dataset::fingerprint() const {
  Checksum checksum;
  checksum.Update(manifest_.tokenizer_fingerprint());
  for (const ShardInfo& shard : manifest_.train().shards()) checksum.Update(shard.checksum());
  return checksum.Hex();
}

absl::StatusOr<std::shared_ptr<const Shard>> Dataset::OpenShard(Split split, int index) const {
  const ShardInfo& wanted = info(split).shards(index);
  const std::scoped_lock lock(mutex_);
  for (const auto& [open, shard] : open_shards_) {
    if (open == &wanted) return shard;
  }
  absl::StatusOr<Shard> shard =
      Shard::Open(folder_ / wanted.file(), wanted, tokenizer_->vocabulary().size());
  if (!shard.ok()) return WithRemedy(shard.status());
  if (open_shards_.size() == kOpenShards) open_shards_.pop_back();
  return open_shards_.emplace_front(&wanted, std::make_shared<Shard>(*std::move(shard))).second;
}

absl::StatusOr<int> Dataset::Verify(int64_t byte_budget) const {
  int unread = 0;
  for (const Split split : {Split::kHeldout, Split::kTrain}) {
    for (const ShardInfo& shard : info(split).shards()) {
      ShowProgress("checking " + shard.file());
      const Path path = folder_ / shard.file();
      byte_budget -= shard.bytes();
      unread += byte_budget < 0 ? 1 : 0;
      RETURN_IF_ERROR(WithRemedy(
          byte_budget < 0 ? CheckFileSize(path, shard.bytes())
                          : Shard::Open(path, shard, tokenizer_->vocabulary().size()).status()));
    }
  }
  ClearProgress();
  return unread;
}

}  // namespace drover
