// A SentencePiece unigram model in memory, and the parser for spiece.model files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/status.h"
#include "dataloader/tokenizer/normalizer.h"

namespace drover {

// The data that defines an ALBERT tokenizer, read from either a spiece.model or a tokenizer.json.
struct UnigramModel {
  std::vector<std::string> pieces;  // Indexed by token id.
  std::vector<double> scores;       // Log probabilities, indexed by token id.
  std::string character_map;        // SentencePiece's compiled normalisation rules.
  std::string file;                 // The bytes of the spiece.model, if the model came from one.
  // The normalizer from a tokenizer.json. Empty means ALBERT's standard steps.
  std::optional<NormalizerSteps> steps;
};

// Parses `file`, the contents of a spiece.model. Returns an error unless it is a unigram model.
absl::StatusOr<UnigramModel> ParseSentencePiece(std::string file);

}  // namespace drover
