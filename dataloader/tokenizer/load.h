#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct SettingOverrides {
  std::optional<bool> lowercase;
  std::optional<bool> strip_accents;
};

// The file that LoadTokenizer reads the pieces from.
absl::StatusOr<Path> FindVocabulary(const Path& path);

// Loads a vocab.txt, a SentencePiece model, a tokenizer.json, a folder that holds one, a data set
// or a run.
//
// Case and accent settings come from a tokenizer_config.json beside the vocabulary. Without one, a
// tokenizer.json has its own, and other files get those of GuessSettings. `overrides` come before
// all of these.
absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         SettingOverrides overrides = {});

// Also returns DataLoss unless the tokenizer has `fingerprint`, if that is not empty.
absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         std::string_view fingerprint);

}  // namespace drover
