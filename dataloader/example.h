#pragma once

#include <cstdint>
#include <vector>

#include "dataloader/label.h"
#include "dataloader/masking.h"

namespace drover {

inline constexpr int kNoLabel = -1;

// `[CLS] A [SEP]` or `[CLS] A [SEP] B [SEP]`, with its targets corrupted.
struct Example {
  uint64_t key = 0;  // Unique within a run. Keys its dropout.
  std::vector<TokenId> ids;
  int first_segment_length = 0;  // Tokens of type 0: through the first [SEP].
  std::vector<Target> targets;

  // 0 if B follows A; 1 if they are swapped (SOP) or B is from another document (NSP).
  int pair_label = kNoLabel;
  // The window had no sentence bound inside, so A and B part in mid-sentence.
  bool split_mid_sentence = false;

  Label label;  // In a task. The choices of one question are examples in a row, with one label.

  // For the coverage of an epoch: the tokens from the start of its window to the start of the next,
  // and how many of them this example holds.
  int own_tokens = 0;
  int own_tokens_used = 0;

  bool operator==(const Example&) const = default;
};

}  // namespace drover
