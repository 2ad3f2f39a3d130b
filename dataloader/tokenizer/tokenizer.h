#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.h"
#include "dataloader/tokenizer/vocabulary.h"

namespace drover {

inline constexpr const char* kTokenizerConfigFile = "tokenizer_config.json";
inline constexpr const char* kTokenizerJsonFile = "tokenizer.json";

struct TextSettings {
  bool lowercase = true;
  bool strip_accents = true;
};

// Is told the normalised text that an unknown token stands for.
using UnknownSink = std::function<void(std::string_view)>;

// Turns text into the ids that Transformers' tokenizer gives. Thread-safe.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  // Appends the ids of `text`. It adds no special tokens, and a literal "[SEP]" is ordinary text.
  virtual void Encode(std::string_view text, std::vector<TokenId>& ids,
                      const UnknownSink& on_unknown) const = 0;
  void Encode(std::string_view text, std::vector<TokenId>& ids) const {
    Encode(text, ids, [](std::string_view) {});
  }

  // Readable text for `ids`, special ones included.
  virtual std::string Decode(std::span<const TokenId> ids) const = 0;

  // Writes files that both LoadTokenizer and Transformers' AutoTokenizer read.
  virtual absl::Status Save(const Path& folder) const = 0;

  virtual const Vocabulary& vocabulary() const = 0;

  // Covers the vocabulary and the settings: equal fingerprints mean equal ids for any text.
  virtual std::string fingerprint() const = 0;
};

}  // namespace drover
