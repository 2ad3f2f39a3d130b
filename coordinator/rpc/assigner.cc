#include "coordinator/rpc/assigner.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "artifacts/cost_model.h"
#include "common/job/phases.h"

namespace drover {
namespace {

constexpr int64_t kStepsOfNotice = 3;

// Each piece goes to the rank that would finish it first. But every rank gets one if there are
// enough, so that its speed stays known.
std::vector<int64_t> BoundsBySpeed(int64_t pieces, const std::vector<double>& speeds) {
  const int64_t least = pieces >= std::ssize(speeds) ? 1 : 0;
  std::vector<int64_t> counts(speeds.size(), least);
  using Bid = std::pair<double, size_t>;
  std::priority_queue<Bid, std::vector<Bid>, std::greater<>> bids;
  const auto bid = [&](size_t rank) {
    bids.emplace(static_cast<double>(counts[rank] + 1) / speeds[rank], rank);
  };
  for (size_t rank = 0; rank < speeds.size(); ++rank) bid(rank);
  for (pieces -= least * std::ssize(speeds); pieces > 0; --pieces) {
    const size_t winner = bids.top().second;
    bids.pop();
    ++counts[winner];
    bid(winner);
  }
  std::vector<int64_t> bounds(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), bounds.begin() + 1);
  return bounds;
}

}  // namespace

Assignment Assigner::Assign(int64_t step, int rank) {
  last_assigned_ = std::max(last_assigned_, step);
  const Phase& phase = PhaseOf(job_, step);
  Assignment assignment;
  ExampleOrder& order =
      orders_.try_emplace(phase.length(), train_, ExampleSpec::ForTraining(job_, phase))
          .first->second;
  const Range share = ShareOf(PlacesOfStep(job_, step), step, rank);
  for (const Range places : AroundSkipped(job_, phase.length(), share)) {
    for (WindowRange& range : order.Slice(places)) *assignment.add_train() = std::move(range);
  }

  if (IsDue(step, job_.evaluation().every_steps())) AddEvaluation(step, rank, assignment);

  const int64_t interval = job_.checkpoint().every_steps();
  assignment.set_save(IsDue(step, interval));
  for (int64_t soon = step; soon <= step + kStepsOfNotice && soon < TotalSteps(job_); ++soon) {
    if (IsDue(soon, interval)) assignment.set_save_soon(true);
  }
  return assignment;
}

// The data sets of a mix are scored apart, each on an equal part of the examples if it has them.
void Assigner::AddEvaluation(int64_t step, int rank, Assignment& assignment) {
  const int length = PhaseOf(job_, step).length();
  const ExampleSpec recipe = ExampleSpec::ForEvaluation(job_.objective(), length);
  ExampleOrder& order = heldout_orders_.try_emplace(length, heldout_, recipe).first->second;
  const int data_sets = std::max(1, heldout_.mix_size());
  const int64_t most = CeilDiv(job_.evaluation().examples(), data_sets);
  for (int i = 0; i < data_sets; ++i) {
    const int64_t examples = std::min(most, order.examples_of(i));
    if (examples == 0) continue;
    assignment.set_evaluate(true);
    HeldoutSet& set = *assignment.add_heldout();
    set.set_weight(heldout_.mix().empty() ? 1 : heldout_.mix(i).weight());
    set.set_examples(examples);
    for (WindowRange& range :
         order.SliceOf(i, ShareOf({.begin = 0, .end = examples}, step, rank))) {
      *set.add_ranges() = std::move(range);
    }
  }
}

int64_t Assigner::Rebalance(std::vector<double> speeds) {
  balances_[last_assigned_ + 1] = {.speeds = std::move(speeds)};
  return last_assigned_ + 1;
}

Range Assigner::ShareOf(Range places, int64_t step, int rank) {
  const int64_t piece =
      job_.reproducible() ? ChooseMicroBatch(job_, {}, PhaseOf(job_, step).length()) : 1;
  const int64_t pieces = CeilDiv(places.size(), piece);
  Range own = Share({.begin = 0, .end = pieces}, rank, workers_);
  if (const auto later = balances_.upper_bound(step); later != balances_.begin()) {
    Balance& balance = std::prev(later)->second;
    std::vector<int64_t>& bounds = balance.bounds[pieces];
    if (bounds.empty()) bounds = BoundsBySpeed(pieces, balance.speeds);
    own = {.begin = bounds[rank], .end = bounds[rank + 1]};
  }
  return {.begin = std::min(places.end, places.begin + (piece * own.begin)),
          .end = std::min(places.end, places.begin + (piece * own.end))};
}

bool Assigner::IsDue(int64_t step, int64_t interval) const {
  return LocateStep(job_, step).is_last_step || (interval > 0 && step % interval == 0);
}

}  // namespace drover
