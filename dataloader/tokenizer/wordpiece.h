// BERT's tokenizer.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

inline constexpr const char* kWordPieceFile = "vocab.txt";

// `lines` is the text of a vocab.txt. An id is a line's number from 0, whatever the line holds.
// Without `settings`, it guesses them from the pieces. An error if a special token is missing.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeWordPiece(std::string_view lines,
                                                         std::optional<TextSettings> settings);

}  // namespace drover
