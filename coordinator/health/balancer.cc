#include "coordinator/health/balancer.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace drover {
namespace {

constexpr int64_t kWindowSteps = 5;
constexpr double kWindowSeconds = 1;
constexpr double kSlownessToActOn = 1.1;

}  // namespace

bool Balancer::Observe(std::span<const ComputeTotals> compute_totals) {
  std::vector<double> fair(compute_totals.size());
  double longest = 0;
  for (size_t rank = 0; rank < compute_totals.size(); ++rank) {
    const double seconds = compute_totals[rank].seconds() - marks_[rank].seconds();
    const int64_t tokens = compute_totals[rank].tokens() - marks_[rank].tokens();
    // With fewer pieces than ranks some have none, and then there is nothing to move.
    if (compute_totals[rank].steps() - marks_[rank].steps() < kWindowSteps || tokens == 0)
      return false;
    fair[rank] = static_cast<double>(tokens) / seconds;
    longest = std::max(longest, seconds);
  }
  if (longest < kWindowSeconds) return false;
  marks_.assign(compute_totals.begin(), compute_totals.end());
  const double total = std::reduce(fair.begin(), fair.end());
  for (double& share : fair) share /= total;

  // One slow window may be a passing thing. The same rank must be overloaded in two in a row.
  const std::optional<std::vector<double>> before = std::exchange(proposed_, fair);
  bool persistent = false;
  for (size_t rank = 0; before && rank < fair.size(); ++rank) {
    persistent |= shares_[rank] > kSlownessToActOn * std::max(fair[rank], (*before)[rank]);
  }
  if (!persistent) return false;
  for (size_t rank = 0; rank < fair.size(); ++rank) {
    shares_[rank] = std::midpoint(fair[rank], (*before)[rank]);
  }
  proposed_.reset();
  return true;
}

}  // namespace drover
