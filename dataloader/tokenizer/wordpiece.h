// BERT's WordPiece tokenizer.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataloader/tokenizer/special_tokens.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

inline constexpr const char* kWordPieceFile = "vocab.txt";

// Returns the pieces in `lines`, the contents of a vocab.txt: each line without the ASCII
// whitespace at its end.
std::vector<std::string> SplitVocabularyLines(std::string_view lines);

// Makes a tokenizer from `lines`, the contents of a vocab.txt. A token's id is its line number,
// counted from 0, even if lines are empty or repeated. If `settings` is empty, they are inferred
// from the pieces. A special token that `names` leaves empty has BERT's name. Returns an error if a
// special token is missing or a line is not UTF-8.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeWordPiece(std::string_view lines,
                                                         std::optional<TextSettings> settings,
                                                         const SpecialTokens& names = {});

}  // namespace drover
