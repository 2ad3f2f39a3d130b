// What the two kinds of tokenizer do alike with their list of pieces.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "common/json.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Looks the five special ids up among `vocabulary.pieces`. An error names a missing one.
absl::Status FindSpecialIds(std::string_view pad, std::string_view unknown, Vocabulary& vocabulary);

// For a vocabulary that came without settings: those under which its pieces can occur. Capitals
// keep both case and accents. Accents are kept too if stripping them would change a piece.
TextSettings GuessSettings(std::span<const std::string> pieces);

// For Tokenizer::fingerprint. Data sets and checkpoints store it, so it must never change.
std::string Fingerprint(std::string_view vocabulary_bytes, TextSettings settings);

// Writes tokenizer_config.json: `config`, and the special tokens.
absl::Status WriteTokenizerConfig(const Path& folder, const Vocabulary& vocabulary, Json config);

}  // namespace drover
