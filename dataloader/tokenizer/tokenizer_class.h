// Finds out which of Transformers' tokenizer classes a folder is for.
#pragma once

#include <cstdint>
#include <string>

#include "common/json.h"

namespace drover {

// How a class of Transformers gets its steps. kBert and kAlbert build their own from the keys of
// tokenizer_config.json, and take only the pieces from a tokenizer.json. kGeneric runs the steps of
// a tokenizer.json as they are written.
enum class TokenizerKind : uint8_t { kGeneric, kBert, kAlbert };

struct TokenizerClass {
  TokenizerKind kind = TokenizerKind::kGeneric;
  std::string name;  // Empty if no file names a class, and `kind` follows from the model's type.
};

// Returns the class that AutoTokenizer picks for `folder`, whose tokenizer_config.json has the keys
// `config`. Returns an error that names the class or its word splitter, such as MeCab, if it splits
// text in a way that Drover does not.
absl::StatusOr<TokenizerClass> FindTokenizerClass(const Path& folder, const Json& config);

}  // namespace drover
