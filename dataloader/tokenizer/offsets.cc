#include "dataloader/tokenizer/offsets.h"

#include "absl/log/check.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// Appends the tokens of `word`, which is a view into `text`, with their offsets in `text`.
void AppendWord(std::string_view text, std::string_view word, const TokensWithOffsets& in_word,
                TokensWithOffsets& tokens) {
  const std::vector<Range>& ranges = in_word.offsets;
  int64_t begin = 0;
  for (size_t i = 0; i < ranges.size(); ++i) {
    tokens.ids.push_back(in_word.ids[i]);
    const bool is_last = i + 1 == ranges.size();
    // A token that shares a character with the next one gets its range together with that one.
    if (!is_last && ranges[i].end > ranges[i + 1].begin) continue;
    const int64_t end = is_last ? std::ssize(word) : ranges[i + 1].begin;
    std::string_view source = word.substr(begin, end - begin);
    if (!Trim(source).empty()) source = Trim(source);
    const int64_t offset = source.data() - text.data();
    tokens.offsets.resize(tokens.ids.size(), {offset, offset + std::ssize(source)});
    begin = end;
  }
}

}  // namespace

std::vector<std::string_view> SplitCharacters(std::string_view text) {
  std::vector<std::string_view> characters;
  characters.reserve(text.size());
  while (!text.empty()) {
    const std::string_view before = text;
    PopCharacter(text);
    characters.push_back(before.substr(0, before.size() - text.size()));
  }
  return characters;
}

AlignedText::AlignedText(std::string_view original) : text_(original) {
  origins_.reserve(original.size());
  for (const std::string_view character : SplitCharacters(original)) {
    const int64_t begin = std::ssize(origins_);
    origins_.resize(begin + character.size(), {begin, begin + std::ssize(character)});
  }
}

void AlignedText::Apply(absl::FunctionRef<std::string(std::string_view)> normalize,
                        absl::FunctionRef<std::vector<std::string_view>(std::string_view)> split) {
  std::string normalized = normalize(text_);
  // Most words are unchanged, or changed only in ASCII case, and then no byte has moved.
  if (!absl::EqualsIgnoreCase(normalized, text_)) {
    std::vector<Range> origins;
    int64_t begin = 0;
    for (const std::string_view unit : split(text_)) {
      const int64_t end = begin + std::ssize(unit);
      origins.resize(origins.size() + normalize(unit).size(), OriginOf({begin, end}));
      begin = end;
    }
    CHECK_EQ(origins.size(), normalized.size());
    origins_ = std::move(origins);
  }
  text_ = std::move(normalized);
}

TokensWithOffsets EncodeWordByWord(
    std::string_view text, absl::FunctionRef<TokensWithOffsets(std::string_view)> encode_word) {
  TokensWithOffsets tokens;
  for (const std::string_view word :
       absl::StrSplit(text, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    AppendWord(text, word, encode_word(word), tokens);
  }
  return tokens;
}

}  // namespace drover
