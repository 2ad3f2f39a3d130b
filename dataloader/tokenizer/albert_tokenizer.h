// ALBERT's tokenizer: a normalizer, then a SentencePiece unigram model.
#pragma once

#include <memory>
#include <optional>

#include "dataloader/tokenizer/special_tokens.h"
#include "dataloader/tokenizer/tokenizer.h"
#include "dataloader/tokenizer/unigram_model.h"

namespace drover {

inline constexpr const char* kSentencePieceFile = "spiece.model";

// Applies ALBERT's normalizer, without a character map. Training a vocabulary uses this so that
// SentencePiece sees the same text as the finished tokenizer will.
std::string NormalizeForAlbert(std::string_view text, TextSettings settings);

// Returns `text` with each Unicode whitespace character replaced by ' '.
std::string WithPlainSpaces(std::string_view text);

// Makes the tokenizer for `model`. If `settings` is empty, they are inferred from the pieces. A
// special token that `names` leaves empty has ALBERT's name. Returns an error if a special token is
// missing or the character map is damaged.
absl::StatusOr<std::unique_ptr<Tokenizer>> MakeAlbertTokenizer(UnigramModel model,
                                                               std::optional<TextSettings> settings,
                                                               const SpecialTokens& names = {});

}  // namespace drover
