// A SentencePiece unigram model, apart from the file that it came in.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/status.h"
#include "dataloader/tokenizer/normalizer.h"

namespace drover {

struct UnigramModel {
  std::vector<std::string> pieces;       // By id.
  std::vector<double> scores;            // By id.
  std::string character_map;             // SentencePiece's compiled normalisation rules.
  std::string file;                      // The SentencePiece model, if it came from one.
  std::optional<NormalizerSteps> steps;  // If it came from a tokenizer.json. Otherwise ALBERT's.
};

// `file` is the contents of a SentencePiece model file.
absl::StatusOr<UnigramModel> ParseSentencePiece(std::string file);

}  // namespace drover
