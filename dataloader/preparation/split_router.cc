#include "dataloader/preparation/split_router.h"

#include <utility>

namespace drover {

SplitRouter::SplitRouter(const PrepareOptions& options, const PreparePlan& plan, const Path& folder,
                         const Tokenizer& tokenizer, PartProgress& progress)
    : options_(options),
      plan_(plan),
      tokenizer_(tokenizer),
      progress_(progress),
      train_(folder, ShardPrefix("train", options.part, options.parts),
             tokenizer.vocabulary().size(), options.shard_tokens, *progress.mutable_train()),
      heldout_(folder, ShardPrefix("heldout", options.part, options.parts),
               tokenizer.vocabulary().size(), options.shard_tokens, *progress.mutable_heldout()),
      cutter_(*progress.mutable_open_document(),
              [this](const TextBlock& block) { return Write(block); }),
      heldout_cutter_(heldout_document_, [this](const TextBlock& block) {
        heldout_hashes_.insert(block.hash);
        return absl::OkStatus();
      }) {}

absl::Status SplitRouter::RecordHeldOut(const Paragraph& paragraph) {
  absl::Status status;
  const auto record = [&](const SentenceChunk& chunk, auto /*contents*/) {
    status.Update(heldout_cutter_.Add(chunk, {}));
  };
  if (paragraph.ids.empty()) {
    ForEachChunk(paragraph, record);
  } else {
    ForEachChunkOfIds(paragraph, tokenizer_, record);
  }
  return status;
}

absl::Status SplitRouter::Finish() {
  RETURN_IF_ERROR(cutter_.EndDocument());
  RETURN_IF_ERROR(train_.CloseShard());
  return heldout_.CloseShard();
}

absl::StatusOr<PartProgress::Destination> SplitRouter::DestinationOf(const TextBlock& block) {
  if (options_.heldout.empty()) {
    // The top 53 bits of the hash give a uniform number in [0, 1).
    const double draw = static_cast<double>(block.hash >> 11) * 0x1p-53;
    return draw < options_.heldout_fraction ? PartProgress::HELDOUT : PartProgress::TRAIN;
  }
  if (plan_.IsHeldOut(options_.part, block.chunks[0]->file())) return PartProgress::HELDOUT;
  RETURN_IF_ERROR(heldout_cutter_.EndDocument());
  return heldout_hashes_.contains(block.hash) ? PartProgress::DROPPED : PartProgress::TRAIN;
}

absl::Status SplitRouter::Write(const TextBlock& block) {
  if (block.chunks[0]->start() == SentenceChunk::DOCUMENT) {
    progress_.set_document_has_tokens(false);
    progress_.set_last_destination(PartProgress::DROPPED);
  }
  if (block.tokens.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const PartProgress::Destination destination, DestinationOf(block));
  bool starts_document = destination != progress_.last_destination();
  progress_.set_last_destination(destination);
  if (destination == PartProgress::DROPPED) {
    progress_.set_heldout_copies(progress_.heldout_copies() + 1);
    return absl::OkStatus();
  }
  if (starts_document && progress_.document_has_tokens()) {
    progress_.set_document_cuts(progress_.document_cuts() + 1);
  }
  progress_.set_document_has_tokens(true);

  SplitWriter& writer = destination == PartProgress::TRAIN ? train_ : heldout_;
  std::span<const TokenId> tokens = block.tokens;
  for (const SentenceChunk* chunk : block.chunks) {
    if (chunk->tokens() == 0) continue;
    const std::span<const TokenId> chunk_tokens = tokens.first(chunk->tokens());
    tokens = tokens.subspan(chunk_tokens.size());
    if (chunk->start() == SentenceChunk::WITHIN_SENTENCE && !starts_document) {
      writer.ExtendSentence(chunk_tokens);
    } else {
      RETURN_IF_ERROR(writer.AddSentence(chunk_tokens, std::exchange(starts_document, false)));
    }
  }
  TrackLowestBlock(block);
  return absl::OkStatus();
}

void SplitRouter::TrackLowestBlock(const TextBlock& block) {
  if (!options_.heldout.empty() || options_.heldout_fraction == 0 ||
      progress_.heldout().info().tokens() > 0) {
    progress_.clear_lowest();
    return;
  }
  if (progress_.has_lowest() && block.hash > progress_.lowest().hash()) return;
  LowestBlock& lowest = *progress_.mutable_lowest();
  if (block.hash != lowest.hash()) lowest.Clear();
  const int64_t end = progress_.train().info().tokens();
  lowest.set_hash(block.hash);
  lowest.add_begins(end - std::ssize(block.tokens));
  lowest.add_ends(end);
}

}  // namespace drover
