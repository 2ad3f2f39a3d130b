#include "dataloader/split_writer.h"

#include <algorithm>

namespace drover {

SplitWriter::SplitWriter(Path folder, std::string name, const Vocabulary& vocabulary,
                         int64_t shard_tokens)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      vocabulary_(vocabulary),
      shard_tokens_(shard_tokens),
      token_counts_(vocabulary.size()) {}

absl::Status SplitWriter::AddSentence(std::span<const TokenId> tokens, bool starts_document) {
  if (shard_.tokens() >= (starts_document ? 1 : 2) * shard_tokens_) RETURN_IF_ERROR(CloseShard());
  shard_.AddSentence(tokens, starts_document);

  // A document counts as having one sentence until its second arrives.
  sentences_in_document_ = starts_document ? 1 : sentences_in_document_ + 1;
  const int change = starts_document ? 1 : sentences_in_document_ == 2 ? -1 : 0;
  info_.set_one_sentence_documents(info_.one_sentence_documents() + change);
  info_.set_documents(info_.documents() + (starts_document ? 1 : 0));
  info_.set_sentences(info_.sentences() + 1);
  info_.set_tokens(info_.tokens() + std::ssize(tokens));
  for (const TokenId id : tokens) ++token_counts_[id];
  return absl::OkStatus();
}

absl::Status SplitWriter::CloseShard() {
  const Path path = folder_ / absl::StrFormat("%s-%05d.bin", name_, info_.shards_size());
  ASSIGN_OR_RETURN(ShardInfo shard, std::exchange(shard_, {}).Write(path, vocabulary_.size()));
  shard.set_first_document(info_.documents() - shard.documents());
  *info_.add_shards() = std::move(shard);
  return absl::OkStatus();
}

absl::StatusOr<SplitInfo> SplitWriter::Finish() {
  if (shard_.tokens() > 0) RETURN_IF_ERROR(CloseShard());
  info_.set_unknown_tokens(token_counts_[vocabulary_.unknown]);
  return info_;
}

}  // namespace drover
