// Loads a tokenizer from any of the file formats that Drover reads.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Settings that the user gave explicitly. An empty field keeps the tokenizer's own setting.
struct SettingOverrides {
  std::optional<bool> lowercase;
  std::optional<bool> strip_accents;
};

// Returns the vocabulary file that LoadTokenizer would read for `path`, or an error if there is
// none.
absl::StatusOr<Path> FindVocabulary(const Path& path);

// Loads the tokenizer at `path`: a vocab.txt, a SentencePiece model, a tokenizer.json, a folder
// that holds one of those, a data set or a run.
//
// Case and accent settings come from the first of these that has them: `overrides`, a
// tokenizer_config.json beside the vocabulary, the tokenizer.json itself, and GuessSettings.
absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         SettingOverrides overrides = {});

// Loads the tokenizer at `path`, and returns Damaged if its fingerprint differs from `fingerprint`.
// An empty `fingerprint` skips the check.
absl::StatusOr<std::unique_ptr<Tokenizer>> LoadTokenizer(const Path& path,
                                                         std::string_view fingerprint);

}  // namespace drover
