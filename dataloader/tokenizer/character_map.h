#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

namespace drover {

// SentencePiece's compiled normalisation rules, applied as Transformers applies them: to one short
// grapheme cluster at a time, and otherwise to single characters. SentencePiece itself takes the
// longest match anywhere, and so composes Hangul, for one, where Transformers does not.
class CharacterMap {
 public:
  // An empty `compiled` changes nothing.
  static absl::StatusOr<CharacterMap> Parse(std::string_view compiled);

  std::string Apply(std::string_view text) const;

 private:
  // The replacement of the shortest rule that `text` starts with.
  std::optional<std::string_view> Find(std::string_view text) const;

  std::vector<uint32_t> trie_;  // A double array, in the format of the Darts-clone library.
  std::string replacements_;    // Each ends in a NUL.
};

}  // namespace drover
