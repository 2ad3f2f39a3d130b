#include "dataloader/preparation/blocks.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/random.h"
#include "dataloader/text/sentences.h"

namespace drover {
namespace {

// A document of up to kMaxUncutBytes is one block, and a longer one is cut into blocks of about 3
// kB. That is enough to fill an example of 512 tokens, yet gives a book hundreds of blocks.
constexpr int64_t kMaxUncutBytes = 8192;
constexpr int64_t kMinBlockBytes = 2048;
constexpr int64_t kMeanExtraBlockBytes = 1024;

// The same sizes in tokens, for cutting a long sentence of token ids.
constexpr size_t kMaxUncutTokens = 2048;
constexpr size_t kChunkTokens = 512;

constexpr uint64_t kHashBase = 0x9e3779b97f4a7c13;

// Computes a polynomial hash of `text`. The hash of two adjacent chunks can be computed from their
// own hashes and scales, so a block's hash does not depend on where its sentences were split.
SentenceChunk HashChunk(std::string_view text, SentenceChunk::Start start) {
  uint64_t hash = 0;
  uint64_t scale = 1;
  int64_t bytes = 0;
  // Whitespace is skipped by arithmetic, because a branch would be mispredicted at every word.
  for (const char c : text) {
    const uint64_t counts = absl::ascii_isspace(c) ? 0 : 1;
    const uint64_t factor = 1 + (counts * (kHashBase - 1));
    hash = (hash * factor) + (counts * static_cast<unsigned char>(absl::ascii_tolower(c)));
    scale *= factor;
    bytes += static_cast<int64_t>(counts);
  }
  SentenceChunk chunk;
  chunk.set_start(start);
  chunk.set_hash(hash);
  chunk.set_scale(scale);
  chunk.set_bytes(bytes);
  return chunk;
}

// Returns whether a block of `block_bytes` ends after `chunk`. This is content-defined chunking:
// the chunk's own hash decides, with a probability proportional to its length. An edit to a
// document therefore moves only the block boundaries near it.
bool EndsBlock(const SentenceChunk& chunk, int64_t block_bytes) {
  const auto draw = static_cast<int64_t>(Mix64(chunk.hash()) % kMeanExtraBlockBytes);
  return block_bytes >= (draw < chunk.bytes() ? kMinBlockBytes : kMaxUncutBytes);
}

}  // namespace

void ForEachChunk(const Paragraph& paragraph,
                  const std::function<void(SentenceChunk&, std::string_view)>& visit) {
  SentenceChunk::Start start =
      paragraph.starts_document ? SentenceChunk::DOCUMENT : SentenceChunk::SENTENCE;
  for (std::string_view rest :
       paragraph.is_one_sentence ? std::vector{paragraph.text} : SplitSentences(paragraph.text)) {
    // A very long "sentence", as in text without full stops, must be cut too. Cutting it at a space
    // leaves its tokens unchanged, because no tokenizer looks past a space.
    while (!rest.empty()) {
      const size_t length =
          std::ssize(rest) > kMaxUncutBytes ? rest.find(' ', kMinBlockBytes) : rest.size();
      const std::string_view text = rest.substr(0, length);
      SentenceChunk chunk = HashChunk(text, std::exchange(start, SentenceChunk::WITHIN_SENTENCE));
      visit(chunk, text);
      rest.remove_prefix(text.size());
    }
    start = SentenceChunk::SENTENCE;
  }
}

void ForEachChunkOfIds(const Paragraph& paragraph, const Tokenizer& tokenizer,
                       const std::function<void(SentenceChunk&, std::span<const TokenId>)>& visit) {
  SentenceChunk::Start start =
      paragraph.starts_document ? SentenceChunk::DOCUMENT : SentenceChunk::SENTENCE;
  for (std::span<const TokenId> rest = paragraph.ids; !rest.empty();) {
    const auto ids = rest.size() > kMaxUncutTokens ? rest.first(kChunkTokens) : rest;
    SentenceChunk chunk =
        HashChunk(tokenizer.Decode(ids), std::exchange(start, SentenceChunk::WITHIN_SENTENCE));
    visit(chunk, ids);
    rest = rest.subspan(ids.size());
  }
}

absl::Status BlockCutter::Add(const SentenceChunk& chunk, std::span<const TokenId> tokens) {
  if (chunk.start() == SentenceChunk::DOCUMENT) RETURN_IF_ERROR(EndDocument());
  const int64_t block_bytes = open_.block_bytes() + chunk.bytes();
  const bool ends_block = EndsBlock(chunk, block_bytes);
  (*open_.add_chunks() = chunk).set_ends_block(ends_block);
  open_.mutable_tokens()->Add(tokens.begin(), tokens.end());
  open_.set_block_bytes(ends_block ? 0 : block_bytes);
  open_.set_bytes(open_.bytes() + chunk.bytes());
  return ends_block && open_.bytes() > kMaxUncutBytes ? Flush() : absl::OkStatus();
}

absl::Status BlockCutter::EndDocument() {
  RETURN_IF_ERROR(Flush());
  open_.Clear();
  return absl::OkStatus();
}

absl::Status BlockCutter::Flush() {
  const bool is_long = open_.bytes() > kMaxUncutBytes;
  const std::span<const SentenceChunk* const> chunks(open_.chunks().data(), open_.chunks_size());
  std::span<const TokenId> tokens = open_.tokens();
  for (size_t begin = 0, end = 0; begin < chunks.size(); begin = end) {
    uint64_t hash = 0;
    int64_t count = 0;
    for (bool ended = false; !ended && end < chunks.size(); ++end) {
      hash = (hash * chunks[end]->scale()) + chunks[end]->hash();
      count += chunks[end]->tokens();
      ended = is_long && chunks[end]->ends_block();
    }
    RETURN_IF_ERROR(sink_({Key(hash, 0), chunks.subspan(begin, end - begin), tokens.first(count)}));
    tokens = tokens.subspan(count);
  }
  open_.clear_chunks();
  open_.clear_tokens();
  return absl::OkStatus();
}

}  // namespace drover
