#include "trainer/objective/objective.h"

namespace drover {

std::vector<double> EmptyTally(const Objective& objective) {
  return std::vector<double>(2 * objective.measures().size());
}

void AddToTally(Objective& objective, const Batch& batch, std::span<double> tally) {
  std::vector<uint64_t> counts(objective.measures().size());
  objective.Count(batch, /*training=*/false, counts);
  const at::Tensor sums = objective.Score(batch).cpu();
  for (size_t i = 0; i < counts.size(); ++i) {
    tally[i] += sums.const_data_ptr<double>()[i];
    tally[counts.size() + i] += static_cast<double>(counts[i]);
  }
}

std::map<std::string, double> Means(const Objective& objective, std::span<const double> tally) {
  const std::vector<Measure>& measures = objective.measures();
  std::map<std::string, double> means;
  for (size_t i = 0; i < measures.size(); ++i) {
    const double count = tally[measures.size() + i];
    if (count > 0) means[measures[i].name] = tally[i] / count;
  }
  return means;
}

}  // namespace drover
