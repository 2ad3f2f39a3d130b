// Token ids, and the table that maps them to pieces.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace drover {

using TokenId = int32_t;

// A tokenizer's pieces and the ids of its special tokens. Masking needs only this, not the whole
// tokenizer.
struct Vocabulary {
  std::vector<std::string> pieces;  // The text of each token, indexed by id.
  // Indexed by id: true if whole-word masking joins the piece to the word before it.
  std::vector<bool> continues_word;
  TokenId pad = 0;
  TokenId unknown = 0;
  TokenId cls = 0;
  TokenId sep = 0;
  TokenId mask = 0;

  int size() const { return static_cast<int>(pieces.size()); }

  bool IsSpecial(TokenId id) const {
    return id == pad || id == unknown || id == cls || id == sep || id == mask;
  }
};

}  // namespace drover
