#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace drover {

using TokenId = int32_t;

// What building examples needs to know of a tokenizer.
struct Vocabulary {
  std::vector<std::string> pieces;   // By id.
  std::vector<bool> continues_word;  // By id: the piece belongs to the word before it.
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
