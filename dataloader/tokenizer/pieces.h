// Helpers that the WordPiece and SentencePiece tokenizers share: inferring settings,
// fingerprinting and saving.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/json.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Infers the settings of a vocabulary that came without a config, so that all of its pieces can
// occur. If any piece has a capital letter, both case and accents are kept. Otherwise text is
// lowercased, and accents are kept only if stripping them would change some piece.
TextSettings GuessSettings(std::span<const std::string> pieces);

// Computes the value of Tokenizer::fingerprint. Data sets and checkpoints store the result, so the
// formula must never change.
std::string Fingerprint(std::string_view vocabulary_bytes, TextSettings settings);

// Writes `folder`/tokenizer_config.json, with the keys of `config` and the spellings of the special
// tokens.
absl::Status WriteTokenizerConfig(const Path& folder, const Vocabulary& vocabulary, Json config);

}  // namespace drover
