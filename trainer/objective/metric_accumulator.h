#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "trainer/objective/objective.h"

namespace drover {

// The running sum and count of each of an objective's measures, on the host.
class MetricAccumulator {
 public:
  // `objective` must outlive this object.
  explicit MetricAccumulator(Objective& objective);

  // Both are by measure.
  void Add(std::span<const double> sums, std::span<const uint64_t> counts);

  // Scores `batch`, and adds that.
  void Score(const Batch& batch);

  // Summing these over the ranks gives the tally of them all.
  std::span<double> values() { return values_; }

  // By name. A measure with a count of zero is left out.
  std::map<std::string, double> Means() const;

  // The weighted sum of the means.
  double Loss() const;

 private:
  Objective& objective_;
  std::vector<double> values_;  // The sums, then the counts.
};

}  // namespace drover
