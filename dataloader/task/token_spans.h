#pragma once

#include <string_view>
#include <vector>

#include "common/ranges.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct SpannedTokens {
  std::vector<TokenId> ids;
  // By token: the bytes of the text that it stands for. Tokens that come from one character share
  // theirs.
  std::vector<Range> spans;
};

// The ids are those of Encode, except that a stretch of over 1,024 bytes without a space is
// tokenized in parts.
SpannedTokens EncodeWithSpans(const Tokenizer& tokenizer, std::string_view text);

}  // namespace drover
