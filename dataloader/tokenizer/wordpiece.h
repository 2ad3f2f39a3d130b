// BERT's WordPiece tokenizer.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

inline constexpr const char* kWordPieceFile = "vocab.txt";

// Makes a tokenizer from `lines`, the contents of a vocab.txt. A token's id is its line number,
// counted from 0, even if lines are empty or repeated. If `settings` is empty, they are inferred
// from the pieces. Returns an error if a special token is missing or a line is not UTF-8.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeWordPiece(std::string_view lines,
                                                         std::optional<TextSettings> settings);

}  // namespace drover
