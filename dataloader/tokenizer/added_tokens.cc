#include "dataloader/tokenizer/added_tokens.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

// This bounds the work for each byte of a text.
constexpr size_t kMaxAddedTokenBytes = 256;

absl::Status RefuseAddedToken(const AddedToken& token, std::string_view cause) {
  return BadInput("%s has the added token %s, %s", token.file.string(), Excerpt(token.content),
                  cause);
}

// Returns an error unless AddedTokenFinder finds `token` where `tokenizers` does. The flags lstrip
// and rstrip make no difference, because whitespace gives no tokens.
absl::Status CheckCanBeFound(const AddedToken& token) {
  if (token.normalized || token.single_word) {
    return RefuseAddedToken(
        token, absl::StrFormat("which is matched with \"%s\": true. Drover matches added tokens "
                               "only as they are written. Remove it, or set that to false.",
                               token.normalized ? "normalized" : "single_word"));
  }
  if (token.content.size() > kMaxAddedTokenBytes) {
    return RefuseAddedToken(token,
                            absl::StrFormat("which has more than %d bytes, the limit. Remove it.",
                                            kMaxAddedTokenBytes));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<AddedToken> ParseAddedToken(const Json& json, bool special, const Path& file) {
  const Json object = json.is_object() ? json : Json::object({{"content", json}});
  AddedToken token{.file = file};
  ASSIGN_OR_RETURN(token.content, ValueOr(object, "content", std::string()));
  ASSIGN_OR_RETURN(token.special, ValueOr(object, "special", special));
  ASSIGN_OR_RETURN(token.normalized, ValueOr(object, "normalized", !token.special));
  ASSIGN_OR_RETURN(token.single_word, ValueOr(object, "single_word", false));
  ASSIGN_OR_RETURN(token.lstrip, ValueOr(object, "lstrip", false));
  ASSIGN_OR_RETURN(token.rstrip, ValueOr(object, "rstrip", false));
  return token;
}

Json DescribeAddedToken(const AddedToken& token) {
  return {{"content", token.content},       {"special", token.special},
          {"normalized", token.normalized}, {"single_word", token.single_word},
          {"lstrip", token.lstrip},         {"rstrip", token.rstrip}};
}

absl::StatusOr<std::vector<AddedToken>> SelectAddedTokens(std::span<const AddedToken> listed,
                                                          const Vocabulary& vocabulary,
                                                          std::span<const std::string> delimiters) {
  absl::flat_hash_map<std::string_view, TokenId> ids;
  for (TokenId id = 0; id < vocabulary.size(); ++id) ids[vocabulary.pieces[id]] = id;
  absl::flat_hash_set<std::string_view> seen(delimiters.begin(), delimiters.end());
  std::vector<AddedToken> selected;
  for (const AddedToken& token : listed) {
    if (token.content.empty()) continue;
    // Like Transformers, this looks a token up by its content, whatever id its file gives it.
    const auto found = ids.find(token.content);
    if (found == ids.end()) {
      return RefuseAddedToken(token,
                              "but Drover supports only the vocabulary's own. Use a tokenizer "
                              "without added tokens, or make it a piece of the vocabulary.");
    }
    if (vocabulary.IsSpecial(found->second) || !seen.insert(token.content).second) continue;
    RETURN_IF_ERROR(CheckCanBeFound(token));
    selected.emplace_back(token).id = found->second;
  }
  std::ranges::sort(selected, {}, &AddedToken::id);
  return selected;
}

void AddedTokenFinder::Add(const AddedToken& token) {
  ids_[token.content] = token.id;
  lengths_.insert(token.content.size());
  first_bytes_.set(static_cast<unsigned char>(token.content[0]));
}

AddedTokenFinder::Match AddedTokenFinder::FindFirst(std::string_view text) const {
  if (ids_.empty()) return {.begin = text.size()};
  for (size_t begin = 0; begin < text.size(); ++begin) {
    if (!first_bytes_[static_cast<unsigned char>(text[begin])]) continue;
    for (const size_t length : lengths_) {
      const auto found = ids_.find(text.substr(begin, length));
      if (found != ids_.end()) return {begin, found->first.size(), found->second};
    }
  }
  return {.begin = text.size()};
}

}  // namespace drover
