// Adds to a tokenizer what its Hugging Face files say beyond the vocabulary and the normalizer.
#pragma once

#include <memory>
#include <vector>

#include "dataloader/tokenizer/added_tokens.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Returns a tokenizer that cuts the tokens `added`, a result of SelectAddedTokens, out of a text
// and gives the rest to `base`.
//
// `kept` has keys of a tokenizer_config.json, which Save writes again. Of those, the tokenizer
// obeys "split_special_tokens" and "truncation_side".
std::unique_ptr<Tokenizer> MakeConfiguredTokenizer(std::unique_ptr<Tokenizer> base,
                                                   std::vector<AddedToken> added, Json kept);

}  // namespace drover
