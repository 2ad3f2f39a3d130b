// Trains a SentencePiece vocabulary, for `drover vocab`.
#pragma once

#include <cstdint>

#include "dataloader/formats/corpus.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// What to train a vocabulary on, and how.
struct VocabularyOptions {
  Corpus corpus;
  // Either empty, or each corpus input's share of the sample; see sentence_sampler.h.
  std::vector<double> weights;
  Path out;
  int64_t size = 30000;  // The number of pieces, special tokens included.
  // How many sentences to train on at most. This limits memory use.
  int64_t sample_sentences = 1'000'000;
  // Accents are kept by default, because stripping marks would destroy Korean, Japanese and Indic
  // text.
  TextSettings settings = {.lowercase = true, .strip_accents = false};
  // If true, text that cannot fill `size` pieces gives a smaller vocabulary instead of an error.
  bool allow_smaller = false;
};

// Trains a SentencePiece unigram vocabulary in the way that ALBERT's was trained, and writes the
// tokenizer's files to the folder `options.out`. The same options and text always give the same
// vocabulary.
absl::Status TrainVocabulary(const VocabularyOptions& options);

}  // namespace drover
