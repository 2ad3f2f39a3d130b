#include "dataloader/preparation/blocks.h"

#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "common/random.h"
#include "dataloader/text/sentences.h"

namespace drover {
namespace {

// In bytes. A block can fill an example of 512 tokens, and a book has hundreds of them.
constexpr int64_t kLongestWholeDocument = 8192;
constexpr int64_t kShortestBlock = 2048;
constexpr int64_t kMeanBeyondShortest = 1024;

constexpr uint64_t kHashBase = 0x9e3779b97f4a7c13;

// The hash of two passages together follows from theirs, wherever the cut between them is.
Passage Describe(std::string_view text, Passage::Start start) {
  uint64_t hash = 0;
  uint64_t scale = 1;
  int64_t bytes = 0;
  for (const char c : text) {
    if (absl::ascii_isspace(c)) continue;
    hash = (hash * kHashBase) + static_cast<unsigned char>(absl::ascii_tolower(c));
    scale *= kHashBase;
    ++bytes;
  }
  Passage passage;
  passage.set_start(start);
  passage.set_hash(hash);
  passage.set_scale(scale);
  passage.set_bytes(bytes);
  return passage;
}

// A passage ends a block by its own hash, with a chance in proportion to its length. So an edit
// moves only the bounds near it.
bool EndsBlock(const Passage& passage, int64_t block_bytes) {
  const auto draw = static_cast<int64_t>(Mix64(passage.hash()) % kMeanBeyondShortest);
  return block_bytes >= (draw < passage.bytes() ? kShortestBlock : kLongestWholeDocument);
}

}  // namespace

void ForEachPassage(const Paragraph& paragraph,
                    const std::function<void(Passage&, std::string_view)>& visit) {
  Passage::Start start = paragraph.starts_document ? Passage::DOCUMENT : Passage::SENTENCE;
  for (std::string_view rest :
       paragraph.is_one_sentence ? std::vector{paragraph.text} : SplitSentences(paragraph.text)) {
    // Text without stops needs blocks too. No tokenizer looks past a space.
    while (!rest.empty()) {
      const size_t length =
          std::ssize(rest) > kLongestWholeDocument ? rest.find(' ', kShortestBlock) : rest.size();
      const std::string_view text = rest.substr(0, length);
      Passage passage = Describe(text, std::exchange(start, Passage::WITHIN_SENTENCE));
      visit(passage, text);
      rest.remove_prefix(text.size());
    }
    start = Passage::SENTENCE;
  }
}

absl::Status BlockCutter::Add(const Passage& passage, std::span<const TokenId> tokens) {
  if (passage.start() == Passage::DOCUMENT) RETURN_IF_ERROR(EndDocument());
  const int64_t block_bytes = open_.block_bytes() + passage.bytes();
  const bool ends_block = EndsBlock(passage, block_bytes);
  (*open_.add_passages() = passage).set_ends_block(ends_block);
  open_.mutable_tokens()->Add(tokens.begin(), tokens.end());
  open_.set_block_bytes(ends_block ? 0 : block_bytes);
  open_.set_bytes(open_.bytes() + passage.bytes());
  return ends_block && open_.bytes() > kLongestWholeDocument ? Release() : absl::OkStatus();
}

absl::Status BlockCutter::EndDocument() {
  RETURN_IF_ERROR(Release());
  open_.Clear();
  return absl::OkStatus();
}

absl::Status BlockCutter::Release() {
  const bool is_long = open_.bytes() > kLongestWholeDocument;
  const std::span<const Passage* const> passages(open_.passages().data(), open_.passages_size());
  std::span<const TokenId> tokens = open_.tokens();
  for (size_t begin = 0, end = 0; begin < passages.size(); begin = end) {
    uint64_t hash = 0;
    int64_t count = 0;
    for (bool ended = false; !ended && end < passages.size(); ++end) {
      hash = (hash * passages[end]->scale()) + passages[end]->hash();
      count += passages[end]->tokens();
      ended = is_long && passages[end]->ends_block();
    }
    RETURN_IF_ERROR(
        take_({Key(hash, 0), passages.subspan(begin, end - begin), tokens.first(count)}));
    tokens = tokens.subspan(count);
  }
  open_.clear_passages();
  open_.clear_tokens();
  return absl::OkStatus();
}

}  // namespace drover
