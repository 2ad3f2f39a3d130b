#include "coordinator/health/balancer.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace drover {
namespace {

constexpr int64_t kWindowSteps = 5;
constexpr double kWindowSeconds = 1;
// A rank is overloaded if its share is more than this multiple of its fair share.
constexpr double kMaxOverload = 1.1;

}  // namespace

bool Balancer::Observe(std::span<const ComputeTotals> compute_totals) {
  std::vector<double> fair(compute_totals.size());  // Throughputs, normalized below to shares.
  double longest = 0;
  for (size_t rank = 0; rank < compute_totals.size(); ++rank) {
    const double seconds = compute_totals[rank].seconds() - window_start_[rank].seconds();
    const int64_t tokens = compute_totals[rank].tokens() - window_start_[rank].tokens();
    // A rank has no tokens if the batch is too small to give each rank some, and then there is no
    // work to move.
    if (compute_totals[rank].steps() - window_start_[rank].steps() < kWindowSteps || tokens == 0)
      return false;
    fair[rank] = static_cast<double>(tokens) / seconds;
    longest = std::max(longest, seconds);
  }
  if (longest < kWindowSeconds) return false;
  window_start_.assign(compute_totals.begin(), compute_totals.end());
  const double total = std::reduce(fair.begin(), fair.end());
  for (double& share : fair) share /= total;

  // One slow window may be noise, so the same rank must be overloaded in two windows in a row.
  const std::optional<std::vector<double>> previous = std::exchange(previous_fair_shares_, fair);
  bool persistent = false;
  for (size_t rank = 0; previous && rank < fair.size(); ++rank) {
    persistent |= shares_[rank] > kMaxOverload * std::max(fair[rank], (*previous)[rank]);
  }
  if (!persistent) return false;
  for (size_t rank = 0; rank < fair.size(); ++rank) {
    shares_[rank] = std::midpoint(fair[rank], (*previous)[rank]);
  }
  previous_fair_shares_.reset();
  return true;
}

}  // namespace drover
