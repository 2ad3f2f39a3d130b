// Synthetic batches, for timing and for self-checks.
#pragma once

#include <span>

#include "common/job/heads.h"
#include "common/random.h"
#include "dataloader/batch.h"

namespace drover {

// Returns a batch of random tokens with one example for each of `lengths`, valid for the job's
// model and masking probability. The same arguments always give the same batch.
inline Batch RandomBatch(const Job& job, std::span<const int> lengths) {
  Random random(1);
  std::vector<Example> examples;
  for (const int length : lengths) {
    Example example{.key = random.Next(),
                    .first_segment_length = length,
                    .pair_label = job.model().pair_head() ? length % 2 : kNoLabel};
    for (int i = 0; i < length; ++i) {
      example.ids.push_back(static_cast<TokenId>(random.Below(job.model().vocab_size())));
      if (static_cast<double>(example.targets.size()) < job.objective().mask_probability() * i) {
        example.targets.push_back(
            {.position = i, .id = HasTaskHead(job.model()) ? 0 : example.ids.back()});
      }
    }
    examples.push_back(std::move(example));
  }
  return Pack(examples, /*dropout_key=*/1);
}

}  // namespace drover
