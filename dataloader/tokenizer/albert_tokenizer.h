// ALBERT's tokenizer: a normalizer, then a SentencePiece unigram model.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"
#include "dataloader/tokenizer/unigram_model.h"

namespace drover {

inline constexpr const char* kSentencePieceFile = "spiece.model";

// What the SentencePiece model is given, in training as in use.
std::string NormaliseForAlbert(std::string_view text, TextSettings settings);

// With each whitespace character as ' '.
std::string WithPlainSpaces(std::string_view text);

// Without `settings`, it guesses them from the pieces. An error if a special token is missing.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(
    UnigramModel model, std::optional<TextSettings> settings);

}  // namespace drover
