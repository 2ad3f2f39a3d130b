// Averages an objective's metrics over batches and ranks.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "trainer/objective/objective.h"

namespace drover {

// Holds the running sum and count of each of an objective's metrics, on the host.
class MetricAccumulator {
 public:
  // `objective` must outlive this object.
  explicit MetricAccumulator(Objective& objective);

  // Adds `sums` and `counts`, each of which has one entry for each metric.
  void Add(std::span<const double> sums, std::span<const uint64_t> counts);

  // Runs Objective::Score on `batch`, and adds its sums and counts.
  void Score(const Batch& batch);

  // Returns the raw sums and counts. All-reducing them in place makes this accumulator cover all
  // ranks.
  std::span<double> values() { return values_; }

  // Returns each metric's mean by name. A metric whose count is zero is left out.
  std::map<std::string, double> Means() const;

  // Returns the total loss: the sum of each metric's mean times its loss weight.
  double Loss() const;

 private:
  Objective& objective_;
  std::vector<double> values_;  // Each metric's sum, followed by each metric's count.
};

}  // namespace drover
