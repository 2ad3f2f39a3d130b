// Masking for the masked language model objective: by token, by whole word or by n-gram.
#pragma once

#include <span>
#include <vector>

#include "common/random.h"
#include "dataloader/example_spec.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

// A position in an example at which the model must predict the original token.
struct Target {
  int position = 0;
  TokenId id = 0;  // The token that was there before masking.

  bool operator==(const Target&) const = default;
};

// Chooses the positions to predict, corrupts them in `ids`, and returns them in increasing order.
// Of those positions, 80% become [MASK], 10% become a random token, and 10% stay unchanged.
//
// Special tokens are never chosen. The word-level modes never take part of a word, so the result
// can be empty if no word fits the budget. `unigram_losses` (see Dataset) is needed only when mask
// smoothing is on.
std::vector<Target> Mask(std::span<TokenId> ids, const Vocabulary& vocabulary,
                         const ExampleSpec& spec, Random& random,
                         std::span<const float> unigram_losses = {});

}  // namespace drover
