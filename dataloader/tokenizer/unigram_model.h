// A SentencePiece unigram model, apart from the file that it came in.
#pragma once

#include <string>
#include <vector>

#include "common/status.h"

namespace drover {

struct UnigramModel {
  std::vector<std::string> pieces;  // By id.
  std::vector<double> scores;       // By id.
  std::string character_map;        // SentencePiece's compiled normalisation rules.
  std::string file;                 // The SentencePiece model, if it came from one.
};

// `file` is the contents of a SentencePiece model file.
absl::StatusOr<UnigramModel> ParseSentencePiece(std::string file);

}  // namespace drover
