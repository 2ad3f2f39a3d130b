#include "coordinator/rpc/assigner.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "artifacts/cost_model.h"
#include "common/job/heads.h"
#include "common/job/phases.h"

namespace drover {
namespace {

// Assignment.save_soon is set this many steps ahead of a checkpoint.
constexpr int64_t kSaveSoonSteps = 3;

// Splits `units` of work among the ranks, so that rank r gets those from bounds[r] up to bounds[r +
// 1]. Each unit goes to the rank that would finish it first. If there are enough units, every rank
// gets at least one, so that its throughput can still be measured.
std::vector<int64_t> BoundsBySpeed(int64_t units, const std::vector<double>& speeds) {
  const int64_t minimum = units >= std::ssize(speeds) ? 1 : 0;
  std::vector<int64_t> counts(speeds.size(), minimum);
  using FinishTime = std::pair<double, size_t>;
  std::priority_queue<FinishTime, std::vector<FinishTime>, std::greater<>> finish_times;
  const auto offer_next_unit = [&](size_t rank) {
    finish_times.emplace(static_cast<double>(counts[rank] + 1) / speeds[rank], rank);
  };
  for (size_t rank = 0; rank < speeds.size(); ++rank) offer_next_unit(rank);
  for (units -= minimum * std::ssize(speeds); units > 0; --units) {
    const size_t earliest = finish_times.top().second;
    finish_times.pop();
    ++counts[earliest];
    offer_next_unit(earliest);
  }
  std::vector<int64_t> bounds(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), bounds.begin() + 1);
  return bounds;
}

}  // namespace

Assignment Assigner::Assign(int64_t step, int rank) {
  last_assigned_ = std::max(last_assigned_, step);
  Assignment assignment;
  const Range share = ShareOf(SamplesOfStep(job_, step), PhaseOf(job_, step).length(), step, rank);
  for (WindowRange& range : order_.Slice(step, share)) *assignment.add_train() = std::move(range);

  // A task's head starts at random, so its score before the first step would say nothing.
  const bool before = step == evaluate_before_ && !HasTaskHead(job_.model());
  const bool after = IsDue(step, job_.evaluation().every_steps());
  if (before || after) AddEvaluation(step, rank, assignment);
  assignment.set_evaluate_before(before && !assignment.heldout().empty());
  assignment.set_evaluate(after && !assignment.heldout().empty());

  assignment.set_save(SavesAfter(step));
  for (int64_t soon = step; soon <= step + kSaveSoonSteps && soon < TotalSteps(job_); ++soon) {
    if (SavesAfter(soon)) assignment.set_save_soon(true);
  }
  return assignment;
}

// Each data set of a mix is evaluated separately, on an equal part of evaluation.examples, and each
// named set on that many, or else on all its held-out examples.
void Assigner::AddEvaluation(int64_t step, int rank, Assignment& assignment) {
  const ExampleSpec spec = ExampleSpec::ForEvaluation(job_.objective(), EvaluationLength(job_));
  if (heldout_orders_.empty()) {
    heldout_orders_.emplace_back(heldout_, spec);
    for (const SplitInfo& split : named_sets_) heldout_orders_.emplace_back(split, spec);
  }
  for (int i = 0; i < std::ssize(heldout_orders_); ++i) {
    ExampleOrder& order = heldout_orders_[i];
    const int64_t max_examples = CeilDiv(job_.evaluation().examples(), std::ssize(order.mix()));
    for (int part = 0; part < std::ssize(order.mix()); ++part) {
      const int64_t examples = std::min(max_examples, order.examples_of(part));
      if (examples == 0) continue;
      HeldoutSet& set = *assignment.add_heldout();
      if (i > 0) set.set_named_set(i - 1);
      set.set_weight(order.mix()[part].weight);
      set.set_examples(examples);
      for (WindowRange& range :
           order.SliceOf(part, ShareOf({0, examples}, spec.length, step, rank))) {
        *set.add_ranges() = std::move(range);
      }
    }
  }
}

bool Assigner::SavesAfter(int64_t step) const {
  return IsDue(step, job_.checkpoint().every_steps()) || IsCandidateForBest(job_, step) ||
         std::ranges::any_of(job_.evaluation().tasks(), [&](const NamedTask& task) {
           return IsTaskDue(job_, task.value(), step);
         });
}

int64_t Assigner::Rebalance(std::vector<double> speeds) {
  balances_[last_assigned_ + 1] = {.speeds = std::move(speeds)};
  return last_assigned_ + 1;
}

// Returns the part of `samples`, which have this `length`, that `rank` reads in `step`.
Range Assigner::ShareOf(Range samples, int length, int64_t step, int rank) {
  const int64_t unit_size = job_.reproducible() ? ChooseMicroBatch(job_, {}, length) : 1;
  const int64_t units = CeilDiv(samples.size(), unit_size);
  Range own = EvenSplit({.begin = 0, .end = units}, rank, workers_);
  if (const auto later = balances_.upper_bound(step); later != balances_.begin()) {
    Balance& balance = std::prev(later)->second;
    std::vector<int64_t>& bounds = balance.bounds[units];
    if (bounds.empty()) bounds = BoundsBySpeed(units, balance.speeds);
    own = {.begin = bounds[rank], .end = bounds[rank + 1]};
  }
  return {.begin = std::min(samples.end, samples.begin + (unit_size * own.begin)),
          .end = std::min(samples.end, samples.begin + (unit_size * own.end))};
}

// Returns whether `step` is a multiple of `interval` or the last step of a phase.
bool Assigner::IsDue(int64_t step, int64_t interval) const {
  return LocateStep(job_, step).is_last_step || (interval > 0 && step % interval == 0);
}

}  // namespace drover
