// Reads Hugging Face's tokenizer.json format.
#pragma once

#include <optional>
#include <string>

#include "dataloader/tokenizer/tokenizer.h"
#include "dataloader/tokenizer/unigram_model.h"

namespace drover {

// The contents of a vocabulary file. Either `wordpiece_lines` or `unigram` is filled, and the other
// is empty.
struct TokenizerParts {
  std::string wordpiece_lines;  // In the format of vocab.txt.
  UnigramModel unigram;
  std::optional<TextSettings> settings;  // Empty if the file does not state them.
};

// Parses `text`, the contents of a tokenizer.json. Returns an error that names the offending step
// if the pipeline is not BERT's or ALBERT's, or if tokens were added to the vocabulary. Errors do
// not name the file; the caller should add that.
absl::StatusOr<TokenizerParts> ImportTokenizerJson(std::string_view text);

}  // namespace drover
