// Hugging Face's "added tokens": strings that are cut out of a text before it is normalised, and
// become one token each.
#pragma once

#include <bitset>
#include <functional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/json.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

// An added token as a tokenizer's files describe it. The flags have their meanings in `tokenizers`.
struct AddedToken {
  std::string content;
  bool special = true;
  bool normalized = false;
  bool single_word = false;
  bool lstrip = false;
  bool rstrip = false;
  Path file;       // The file that lists the token, for messages.
  TokenId id = 0;  // Set by SelectAddedTokens.
};

// Parses an added token of `file`, which is either a string or an object with "content" and flags.
// `special` is the value of that flag if `json` does not give one.
absl::StatusOr<AddedToken> ParseAddedToken(const Json& json, bool special, const Path& file);

// Returns the object that Hugging Face's files have for `token`, without its id.
Json DescribeAddedToken(const AddedToken& token);

// Returns those of `listed` that stand for one token in a text, in the order of their ids. Of two
// with the same content, the first counts. The five special tokens of `vocabulary` and the pieces
// in `delimiters` are left out, because in a text they are ordinary characters.
//
// Returns an error that names the token if one is not a piece of `vocabulary`, or has a flag that
// Drover does not support.
absl::StatusOr<std::vector<AddedToken>> SelectAddedTokens(std::span<const AddedToken> listed,
                                                          const Vocabulary& vocabulary,
                                                          std::span<const std::string> delimiters);

// Finds added tokens in texts. Once filled, it is thread-safe.
class AddedTokenFinder {
 public:
  struct Match {
    size_t begin = 0;
    size_t length = 0;  // 0 if there is no match, and then `begin` is the length of the text.
    TokenId id = 0;
  };

  void Add(const AddedToken& token);

  // Returns the first token in `text`, and the longest if several start at the same byte.
  Match FindFirst(std::string_view text) const;

 private:
  absl::flat_hash_map<std::string, TokenId> ids_;
  std::set<size_t, std::greater<>> lengths_;  // Of the keys of `ids_`, longest first.
  std::bitset<256> first_bytes_;              // Of the keys of `ids_`.
};

}  // namespace drover
