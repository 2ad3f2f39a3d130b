// ALBERT's tokenizer: its text normalisation, then a SentencePiece unigram model.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

inline constexpr const char* kSentencePieceFile = "spiece.model";

// What the SentencePiece model is given, in training as in use.
std::string NormaliseForAlbert(std::string_view text, TextSettings settings);

// `model` is the contents of a SentencePiece model file.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(
    std::string model, std::optional<TextSettings> settings);

}  // namespace drover
