#include "trainer/objective/objective.h"

namespace drover {

std::vector<double> Tally(Objective& objective, std::span<const Batch> batches) {
  std::vector<uint64_t> counts(objective.measures().size());
  std::vector<double> tally(counts.size());
  for (const Batch& batch : batches) {
    objective.Count(batch, counts);
    const at::Tensor sums = objective.Score(batch).cpu();
    for (size_t i = 0; i < counts.size(); ++i) tally[i] += sums.const_data_ptr<double>()[i];
  }
  tally.insert(tally.end(), counts.begin(), counts.end());
  return tally;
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
