// A tokenizer takes the longest or the likeliest pieces from left to right, so a word's prefix that
// ends between two tokens gives just the tokens before it. That finds the bounds for any tokenizer,
// through whatever normalisation it does.
#include "dataloader/task/token_spans.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "dataloader/io/line_reader.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr size_t kLongestWord = 1024;  // The work is its square.

// By token: the length of the longest prefix that gives the tokens up to it, or 0 if none does.
std::vector<size_t> TokenEnds(const Tokenizer& tokenizer, std::string_view word,
                              std::span<const TokenId> ids) {
  std::vector<size_t> ends(ids.size());
  std::vector<TokenId> some;
  for (std::string_view rest = word; ids.size() > 1 && !rest.empty();) {
    PopCharacter(rest);
    const size_t length = word.size() - rest.size();
    some.clear();
    tokenizer.Encode(word.substr(0, length), some);
    if (!some.empty() && some.size() < ids.size() &&
        std::ranges::equal(some, ids.first(some.size()))) {
      ends[some.size() - 1] = length;
    }
  }
  ends.back() = word.size();
  return ends;
}

void AddWord(const Tokenizer& tokenizer, std::string_view text, std::string_view word,
             SpannedTokens& tokens) {
  const size_t first = tokens.ids.size();
  tokenizer.Encode(word, tokens.ids);
  if (tokens.ids.size() == first) return;
  const std::vector<size_t> ends = TokenEnds(tokenizer, word, std::span(tokens.ids).subspan(first));
  for (size_t i = 0, begin = 0; i < ends.size(); ++i) {
    if (ends[i] <= begin || (ends[i] == word.size() && i + 1 < ends.size())) continue;
    const std::string_view whole = word.substr(begin, ends[i] - begin);
    const std::string_view piece = Trim(whole).empty() ? whole : Trim(whole);
    const int64_t offset = piece.data() - text.data();
    tokens.spans.resize(first + i + 1, {offset, offset + std::ssize(piece)});
    begin = ends[i];
  }
}

}  // namespace

SpannedTokens EncodeWithSpans(const Tokenizer& tokenizer, std::string_view text) {
  SpannedTokens tokens;
  for (std::string_view rest :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    while (!rest.empty()) {
      const size_t length = PieceLength(rest, kLongestWord);
      AddWord(tokenizer, text, rest.substr(0, length), tokens);
      rest.remove_prefix(length);
    }
  }
  return tokens;
}

}  // namespace drover
