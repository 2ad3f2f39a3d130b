#include "trainer/objective/objective.h"

namespace drover {

std::vector<uint64_t> TrainingCounts(const Objective& objective, std::span<const Batch> batches) {
  std::vector<uint64_t> counts(objective.measures().size());
  for (const Batch& batch : batches) objective.Count(batch, /*training=*/true, counts);
  return counts;
}

}  // namespace drover
