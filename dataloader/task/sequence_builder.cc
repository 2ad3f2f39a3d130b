#include "dataloader/task/sequence_builder.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/offsets.h"

namespace drover {

int SequenceBuilder::max_text_tokens() const {
  return task_.length() - tokenizer_.sequence_template().SpecialTokenCount(task_.pairs());
}

void SequenceBuilder::CountTokens(TokenSpan ids) {
  stats_.tokens += std::ssize(ids);
  stats_.unknown_tokens += std::ranges::count(ids, tokenizer_.vocabulary().unknown);
}

std::vector<TokenId> SequenceBuilder::Tokenize(std::string_view text) {
  std::vector<TokenId> ids;
  tokenizer_.Encode(text, ids);
  CountTokens(ids);
  return ids;
}

std::vector<TokenId> SequenceBuilder::TokenizeWithPrompt(std::string_view text) {
  const std::string whole = absl::StrCat(task_.prompt(), text);
  if (!task_.lowercase()) return Tokenize(whole);
  std::string lower;
  for (const char32_t c : Lowercase(ToUtf32(whole))) AppendUtf8(c, lower);
  return Tokenize(lower);
}

const TokensWithOffsets& SequenceBuilder::TokenizeWithOffsets(const std::string& text) {
  if (cached_text_ != text) {
    cached_text_ = text;
    cached_tokens_ = tokenizer_.EncodeWithOffsets(text);
    TidyOffsets(text, cached_tokens_);
  }
  CountTokens(cached_tokens_.ids);
  return cached_tokens_;
}

Example SequenceBuilder::Join(TokenSpan first, TokenSpan second) {
  auto [ids, first_segment_length] = tokenizer_.sequence_template().Build(
      first, task_.pairs() ? std::optional(second) : std::nullopt);
  longest_ = std::max(longest_, static_cast<int>(ids.size()));
  return {.ids = std::move(ids), .first_segment_length = first_segment_length};
}

Example SequenceBuilder::TruncateAndJoin(TokenSpan first, TokenSpan second) {
  if (const size_t budget = max_text_tokens(); first.size() + second.size() > budget) {
    auto [shorter, longer] =
        first.size() <= second.size() ? std::tie(first, second) : std::tie(second, first);
    const auto keep = [&](TokenSpan ids, size_t count) {
      return tokenizer_.truncates_left() ? ids.last(count) : ids.first(count);
    };
    // If both texts are truncated and the budget is odd, the longer text keeps the extra token.
    shorter = keep(shorter, std::min(shorter.size(), budget / 2));
    longer = keep(longer, budget - shorter.size());
    MarkTruncated();
  }
  return Join(first, second);
}

}  // namespace drover
