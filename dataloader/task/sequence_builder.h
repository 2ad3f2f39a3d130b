// Tokenizes texts and joins them into sequences that fit a task's length, for the task readers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "dataloader/dataset.pb.h"
#include "dataloader/example.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

using TokenSpan = std::span<const TokenId>;

// What happened to some text while it was encoded.
struct EncodingStats {
  int64_t tokens = 0;  // Counted before truncation, without special tokens.
  int64_t unknown_tokens = 0;
  bool truncated = false;
};

// Builds the sequences of one item after another, and keeps statistics on them. Not thread-safe.
class SequenceBuilder {
 public:
  // Both arguments must outlive this object.
  SequenceBuilder(const Tokenizer& tokenizer, const TaskInfo& task)
      : tokenizer_(tokenizer), task_(task) {}

  Task task() const { return task_.task(); }

  // The number of tokens that a sequence has left for text, after its special tokens.
  int max_text_tokens() const;

  // Returns the token ids of `text`, without special tokens.
  std::vector<TokenId> Tokenize(std::string_view text);

  // Like Tokenize, after the task's prompt and in its letter case.
  std::vector<TokenId> TokenizeWithPrompt(std::string_view text);

  // Like Tokenize, but also returns each token's byte range in `text`. The result is valid until
  // the next call. It is cached, because consecutive questions usually share their passage.
  const TokensWithOffsets& TokenizeWithOffsets(const std::string& text);

  // Returns the two texts in the tokenizer's template of special tokens. Together they must have at
  // most max_text_tokens(). If the task has single texts, `second` must be empty.
  Example Join(TokenSpan first, TokenSpan second);

  // Returns the position at which Join puts the second text.
  int SecondTextBegin(TokenSpan first) const {
    return tokenizer_.sequence_template().SecondTextBegin(static_cast<int>(first.size()));
  }

  // Like Join, but first drops tokens from the longer text until the pair fits, as Transformers'
  // "longest_first" truncation does. The tokenizer chooses at which end.
  Example TruncateAndJoin(TokenSpan first, TokenSpan second);

  // Records that the caller dropped some of the current item's tokens.
  void MarkTruncated() { stats_.truncated = true; }

  // Returns the statistics since the previous call, and resets them.
  EncodingStats TakeStats() { return std::exchange(stats_, {}); }

  // The length of the longest sequence that has been built, with its special tokens.
  int longest() const { return longest_; }

 private:
  void CountTokens(TokenSpan ids);

  const Tokenizer& tokenizer_;
  const TaskInfo& task_;
  std::string cached_text_;
  TokensWithOffsets cached_tokens_;
  EncodingStats stats_;
  int longest_ = 0;
};

}  // namespace drover
