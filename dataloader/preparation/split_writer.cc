#include "dataloader/preparation/split_writer.h"

namespace drover {

std::string ShardPrefix(std::string_view split, int64_t part, int64_t parts) {
  return parts > 1 ? absl::StrFormat("%s-%04d", split, part) : std::string(split);
}

SplitWriter::SplitWriter(Path folder, std::string name, int vocab_size, int64_t shard_tokens,
                         SplitProgress& progress)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      shard_tokens_(shard_tokens),
      progress_(progress) {
  progress.mutable_token_counts()->Resize(vocab_size, 0);
}

absl::Status SplitWriter::AddSentence(std::span<const TokenId> tokens, bool starts_document) {
  if (progress_.tokens_size() >= (starts_document ? 1 : 2) * shard_tokens_) {
    RETURN_IF_ERROR(CloseShard());
  }
  const int start = progress_.tokens_size();
  if (starts_document || start == 0) progress_.add_document_starts(start);
  progress_.add_sentence_starts(start);
  ExtendSentence(tokens);

  // A document counts as having one sentence until its second arrives.
  const int64_t sentences = starts_document ? 1 : progress_.sentences_in_document() + 1;
  progress_.set_sentences_in_document(sentences);
  const int change = starts_document ? 1 : sentences == 2 ? -1 : 0;
  SplitInfo& info = *progress_.mutable_info();
  info.set_one_sentence_documents(info.one_sentence_documents() + change);
  info.set_documents(info.documents() + (starts_document ? 1 : 0));
  info.set_sentences(info.sentences() + 1);
  return absl::OkStatus();
}

void SplitWriter::ExtendSentence(std::span<const TokenId> tokens) {
  progress_.mutable_tokens()->Add(tokens.begin(), tokens.end());
  progress_.mutable_info()->set_tokens(progress_.info().tokens() + std::ssize(tokens));
  int64_t* const counts = progress_.mutable_token_counts()->mutable_data();
  for (const TokenId id : tokens) ++counts[id];
}

absl::Status SplitWriter::CloseShard() {
  if (progress_.tokens().empty()) return absl::OkStatus();
  SplitInfo& info = *progress_.mutable_info();
  const Path path = folder_ / absl::StrFormat("%s-%05d.bin", name_, info.shards_size());
  ASSIGN_OR_RETURN(ShardInfo shard,
                   WriteShard(path, progress_.document_starts(), progress_.sentence_starts(),
                              progress_.tokens(), progress_.token_counts_size()));
  shard.set_first_document(info.documents() - shard.documents());
  *info.add_shards() = std::move(shard);
  progress_.clear_document_starts();
  progress_.clear_sentence_starts();
  progress_.clear_tokens();
  return absl::OkStatus();
}

}  // namespace drover
