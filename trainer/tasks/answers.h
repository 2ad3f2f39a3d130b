// From a span head's logits to answers, by the rules of the BERT paper's code.
#pragma once

#include <span>
#include <vector>

#include "dataloader/task/encoder.h"

namespace drover {

struct FoundAnswer {
  Range bytes;  // Of the passage. Empty if no span qualifies.
  // By how much the logits favour "no answer" over it. Infinite if no span qualifies.
  double doubt = 0;
};

// `logits` are a start's and an end's for each token of each of the item's windows.
FoundAnswer FindAnswer(const EncodedItem& item, std::span<const float> logits);

// A question that may go unanswered.
struct NullCandidate {
  double doubt = 0;
  double gain = 0;  // Of giving the answer, over giving none.
};

// The highest doubt at which to answer, for the most gain. Without a gain, one below all.
double TuneThreshold(std::vector<NullCandidate> null_candidates);

}  // namespace drover
