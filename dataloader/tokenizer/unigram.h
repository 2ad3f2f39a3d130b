#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "dataloader/tokenizer/tokenizer.h"

namespace drover {

// Cuts a word into the pieces with the highest total score. Thread-safe.
//
// SentencePiece does this too, but adds scores in fp32. That breaks ties such as "6" "66" against
// "66" "6" differently from Transformers, which adds in fp64.
class Unigram {
 public:
  Unigram() = default;

  // `scores` are by id. Of the special pieces only the unknown one matches text, since corpora such
  // as WikiText write it for a removed word.
  Unigram(const Vocabulary& vocabulary, std::span<const double> scores);

  // Appends the ids. A run of characters that no piece covers gives one unknown.
  void Encode(std::string_view word, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const;

 private:
  struct Piece {
    TokenId id = -1;  // Negative for what is only the beginning of longer pieces.
    // No cut of it scores higher, so a word that is just this piece needs no search.
    bool stays_whole = false;
    double score = 0;
  };

  void Search(std::string_view word, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const;

  absl::flat_hash_map<std::string, Piece> pieces_;
  Piece unknown_;
};

}  // namespace drover
