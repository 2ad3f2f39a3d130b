#pragma once

#include <span>
#include <vector>

#include "common/random.h"
#include "dataloader/example_spec.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

struct Target {
  int position = 0;
  TokenId id = 0;  // The original token.

  bool operator==(const Target&) const = default;
};

// Chooses the positions to predict, in increasing order, and corrupts them in `ids`: 80% become
// [MASK], 10% a random token, and 10% stay. Special tokens are never chosen, and a word-level mode
// takes whole words or nothing, so there may be no target at all. Only mask smoothing needs
// `unigram_losses`, by token id.
std::vector<Target> Mask(std::span<TokenId> ids, const Vocabulary& vocabulary,
                         const ExampleSpec& recipe, Random& random,
                         std::span<const float> unigram_losses = {});

}  // namespace drover
