#pragma once

#include <optional>
#include <string>

#include "dataloader/tokenizer/tokenizer.h"
#include "dataloader/tokenizer/unigram_model.h"

namespace drover {

// What a vocabulary file holds. One of the first two is empty.
struct TokenizerParts {
  std::string wordpiece_lines;
  UnigramModel unigram;
  std::optional<TextSettings> settings;
};

// Reads the text of a Hugging Face tokenizer.json. The caller adds the file's name to an error.
// Refuses, by name, any step but those of BERT's and ALBERT's pipelines, and added tokens.
absl::StatusOr<TokenizerParts> ImportTokenizerJson(std::string_view text);

}  // namespace drover
