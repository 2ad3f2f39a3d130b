#pragma once

#include <cstdint>

#include "dataloader/formats/corpus.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

struct VocabularyOptions {
  Corpus corpus;
  std::vector<double> weights;  // None, or one for each of its inputs; see sample.h.
  Path out;
  int64_t size = 30000;
  int64_t sample_sentences = 1'000'000;  // It bounds the memory.
  // Stripping accents would destroy Korean, Japanese and Indic text.
  TextSettings settings = {.lowercase = true, .strip_accents = false};
  bool allow_smaller = false;  // If the text cannot fill `size`, instead of an error.
};

// Trains a SentencePiece unigram vocabulary as ALBERT's was, and writes it as the folder `out`.
// The result depends on the options and the text alone.
absl::Status TrainVocabulary(const VocabularyOptions& options);

}  // namespace drover
