// Whether the texts of a sentence pair start and end at sentence boundaries. A window is often cut
// in mid-sentence, so unless these agree under both labels, a model reads the label from
// punctuation.
#pragma once

#include "common/random.h"
#include "dataloader/shard.h"

namespace drover {

struct TextEnds {
  bool starts_at_boundary = false;
  bool ends_at_boundary = false;

  bool operator==(const TextEnds&) const = default;
};

absl::StatusOr<TextEnds> EndsOf(const Shard& shard, Range text);

// Picks a random text in `document` that could pass for the second text of a true pair: it has
// exactly `length` tokens and `ends`, and does not open the document. Returns an empty range if a
// few draws find none.
absl::StatusOr<Range> MatchingText(const Shard& shard, Range document, int64_t length,
                                   TextEnds ends, Random& random);

// Picks a random text of up to `length` tokens in `document`, for a run without
// objective.match_pair_ends. Stored runs resume on these draws, so they must not change.
absl::StatusOr<Range> RandomText(const Shard& shard, Range document, int64_t length,
                                 bool starts_at_boundary, Random& random);

}  // namespace drover
