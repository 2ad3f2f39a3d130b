// The special tokens that a tokenizer puts around one text or a pair of texts.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

// One input sequence of a model, special tokens included.
struct TokenSequence {
  std::vector<TokenId> ids;
  // The tokens before this position have segment id (token type) 0, and the rest have 1. The second
  // text, if there is one, starts at this position.
  int first_segment_length = 0;
};

// Builds `[CLS] A [SEP]` from one text, and `[CLS] A [SEP] B [SEP]` from a pair. Get it from
// Tokenizer::sequence_template(). Cheap to copy.
class SequenceTemplate {
 public:
  using Ids = std::span<const TokenId>;

  explicit SequenceTemplate(const Vocabulary& vocabulary)
      : cls_(vocabulary.cls), sep_(vocabulary.sep) {}

  // Adds the special tokens to the texts, without truncating them. An empty `second` still makes a
  // pair; only std::nullopt makes a single text.
  TokenSequence Build(Ids first, std::optional<Ids> second = std::nullopt) const {
    TokenSequence sequence;
    std::vector<TokenId>& ids = sequence.ids;
    ids.reserve(first.size() + (second ? second->size() : 0) + 3);
    ids.push_back(cls_);
    ids.insert(ids.end(), first.begin(), first.end());
    ids.push_back(sep_);
    sequence.first_segment_length = static_cast<int>(ids.size());
    if (second) {
      ids.insert(ids.end(), second->begin(), second->end());
      ids.push_back(sep_);
    }
    return sequence;
  }

  // Returns how many tokens Build adds to a pair, or to a single text.
  int SpecialTokenCount(bool pair) const {
    return static_cast<int>((pair ? Build({}, Ids()) : Build({})).ids.size());
  }

  // Recovers `first_segment_length` from the ids that Build returned.
  int FirstSegmentLength(Ids ids) const {
    return static_cast<int>(std::ranges::find(ids, sep_) - ids.begin()) + 1;
  }

  // Returns whether `id` is one of the tokens that Build puts before or after a text.
  bool IsDelimiter(TokenId id) const { return id == cls_ || id == sep_; }

  // The two delimiters, for describing the template in a tokenizer.json.
  TokenId cls() const { return cls_; }
  TokenId sep() const { return sep_; }

 private:
  TokenId cls_;
  TokenId sep_;
};

}  // namespace drover
