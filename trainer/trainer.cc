#include "trainer/trainer.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include <cmath>

#include "artifacts/cost_model.h"
#include "common/job/phases.h"
#include "device/trace_range.h"
#include "optim/loss_scale.h"
#include "optim/schedule.h"
#include "trainer/divergence.h"
#include "trainer/objective/metric_accumulator.h"

namespace drover {

Trainer::Trainer(const Job& job, Model& model, Objective& objective, World& world,
                 Collective& collective)
    : job_(job),
      model_(model),
      objective_(objective),
      world_(world),
      collective_(collective),
      optimizer_(job.optimizer(), model.compute, model.parameters),
      exact_(job.reproducible() ? std::optional(ExactSum(model.compute, gradients().numel()))
                                : std::nullopt),
      order_(model.config, DefersWeightGradients(job)),
      all_reduce_(collective, exact_ ? exact_->units() : gradients(), order_) {}

absl::StatusOr<StepReport> Trainer::Step(int64_t step, std::span<const Batch> batches,
                                         std::span<const uint64_t> step_counts,
                                         const Progress& progress,
                                         const std::function<void()>& meanwhile) {
  BeginStep(step);
  at::Tensor sums = at::zeros({std::ssize(step_counts)}, gradients().options().dtype(at::kDouble));

  for (size_t i = 0; i < batches.size(); ++i) {
    progress(USE_COMPUTE, i);
    sums.add_(AddGradients(step, batches[i], step_counts, /*is_last=*/i + 1 == batches.size()));
  }
  all_reduce_.StartRest();
  collective_.Start(sums);
  const auto announce = [&](TimeCategory use) { progress(use, batches.size()); };
  ASSIGN_OR_RETURN(const Download results, UpdateOnceSummed(step, sums, announce, meanwhile));

  // All ranks see the same numbers, so either all have skipped or none has.
  StepReport report = Report(step, results.Wait(), step_counts);
  AdjustLossScale(report);
  RETURN_IF_ERROR(WatchForDivergence(job_, report, state_));
  if (!report.skipped()) state_.set_updates(state_.updates() + 1);
  return report;
}

void Trainer::BeginStep(int64_t step) {
  const Phase& phase = PhaseOf(job_, step);
  if (phase.restart_bias_correction() && LocateStep(job_, step).steps_before == 0) {
    state_.set_updates(0);
  }
  if (model_.compute.dtype != at::kHalf) {
    state_.clear_loss_scale();
  } else if (state_.loss_scale() == 0) {
    state_.set_loss_scale(
        LossScale::ForStepsOf(int64_t{phase.length()} * phase.global_batch()).value);
  }
}

at::Tensor Trainer::AddGradients(int64_t step, const Batch& batch,
                                 std::span<const uint64_t> step_counts, bool is_last) {
  const TraceRange span("micro-batch");
  PassOptions how{.loss_scale = loss_scale(), .recompute = job_.recompute()};
  if (is_last && world_.size() > 1 && Overlaps(job_)) {
    how.order = &order_;
    how.on_stage = [this](int stage) { all_reduce_.StartThrough(stage); };
  }
  at::Tensor sums = objective_.AddGradients(batch, step_counts, how);
  if (!exact_) return sums;
  exact_->Take(gradients(), PhaseOf(job_, step).global_batch());
  // Doubles add multiples of 2^-20 exactly, up to 2^33.
  return sums.mul(0x1p20).round_().div_(0x1p20);
}

absl::StatusOr<Download> Trainer::UpdateOnceSummed(
    int64_t step, const at::Tensor& sums, const std::function<void(TimeCategory)>& progress,
    const std::function<void()>& meanwhile) {
  const StreamEvent computed(model_.compute.device);

  // A GPU has the whole step in its queue before the host waits for any of it. But the reference
  // update reads from the device, and would wait on a dead peer without a deadline.
  std::optional<Download> queued;
  if (!model_.compute.reference && collective_.QueueWait()) queued = Update(step, sums);
  computed.Wait();
  progress(USE_PEERS);
  if (queued) meanwhile();
  {
    const TraceRange span("wait for the reduction");
    RETURN_IF_ERROR(collective_.Wait());
  }
  if (!queued) meanwhile();
  progress(USE_OPTIMIZER);
  return queued ? *std::move(queued) : Update(step, sums);
}

Download Trainer::Update(int64_t step, const at::Tensor& sums) {
  const TraceRange span("update");
  if (exact_) exact_->MoveTo(gradients());
  optimizer_.Update(LearningRate(job_, step), state_.updates() + 1, loss_scale(), sums);
  Download results(at::cat({sums, optimizer_.PackOutcome()}));
  gradients().zero_();  // A GPU does this while the host reports the step and begins the next.
  return results;
}

StepReport Trainer::Report(int64_t step, std::span<const double> results,
                           std::span<const uint64_t> counts) const {
  const Optimizer::Outcome outcome = optimizer_.ParseOutcome(results.subspan(counts.size()));
  StepReport report;
  report.set_step(step);
  report.set_learning_rate(LearningRate(job_, step));
  report.set_skipped(outcome.skipped);
  report.set_grad_norm(outcome.gradient_norm);
  report.mutable_trust_ratios()->Assign(outcome.trust_ratios.begin(), outcome.trust_ratios.end());

  MetricAccumulator tally(objective_);
  tally.Add(results.first(counts.size()), counts);
  const std::map<std::string, double> means = tally.Means();
  report.mutable_measures()->insert(means.begin(), means.end());
  report.set_loss(tally.Loss());
  return report;
}

void Trainer::AdjustLossScale(StepReport& report) {
  if (state_.loss_scale() == 0) return;
  report.set_loss_scale(state_.loss_scale());
  LossScale scale{.value = state_.loss_scale(), .steps = state_.steps_at_loss_scale()};
  if (!report.skipped()) {
    scale.AfterGoodStep();
  } else if (std::isfinite(report.loss())) {  // The forward pass knows no scale.
    report.set_overflowed(scale.AfterOverflow());
  }
  state_.set_loss_scale(scale.value);
  state_.set_steps_at_loss_scale(scale.steps);
}

absl::StatusOr<Evaluation> Trainer::Evaluate(int64_t step,
                                             std::span<const HeldoutBatches> data_sets,
                                             const Progress& progress) {
  Evaluation evaluation;
  evaluation.set_step(step);
  std::map<std::string, double> weights;  // By measure, of the data sets that have it.
  size_t done = 0;
  for (const HeldoutBatches& set : data_sets) {
    MetricAccumulator tally(objective_);
    for (const Batch& batch : set.batches) {
      progress(USE_EVALUATION, done++);
      tally.Score(batch);
    }
    progress(USE_PEERS, done);
    RETURN_IF_ERROR(world_.Sum(tally.values()));
    for (const auto& [name, mean] : tally.Means()) {
      (*evaluation.mutable_measures())[name] += set.weight * mean;
      weights[name] += set.weight;
    }
    evaluation.set_examples(evaluation.examples() + set.examples);
  }
  for (auto& [name, sum] : *evaluation.mutable_measures()) sum /= weights[name];
  return evaluation;
}

}  // namespace drover
