// One training or evaluation sequence, before it is packed into a batch.
#pragma once

#include <cstdint>
#include <vector>

#include "dataloader/label.h"
#include "dataloader/masking.h"

namespace drover {

// Marks a pair label or a target that no loss should read.
inline constexpr int kNoLabel = -1;

// A text A, or a pair of texts A and B, with the tokenizer's special tokens around them. For
// pretraining, the tokens at the targets have already been masked.
struct Example {
  uint64_t key = 0;  // Identifies the example within a run, and seeds its dropout masks.
  std::vector<TokenId> ids;
  int first_segment_length = 0;  // The number of leading tokens that have segment id 0.
  // The masked-LM targets, in order of position. In fine-tuning, a target's id is a class: the tag
  // of the word that starts at its position or, at position 0, one of the text's labels.
  std::vector<Target> targets;

  // The label of the sentence-pair objective: 0 if B follows A in the corpus, and 1 if the two are
  // swapped (SOP) or B is from another document (NSP). Not every pair has one.
  int pair_label = kNoLabel;
  // True if the window contained no sentence boundary, so that A and B were split in mid-sentence.
  bool split_mid_sentence = false;

  // The label for fine-tuning. The choices of a multiple-choice question are consecutive examples
  // that all carry the same label.
  Label label;

  // These measure how much of the corpus an epoch covers. `own_tokens` counts the tokens from the
  // start of this example's window to the start of the next window, and `own_tokens_used` those of
  // them that the example contains. NSP discards the others.
  int own_tokens = 0;
  int own_tokens_used = 0;

  bool operator==(const Example&) const = default;
};

}  // namespace drover
