#include "trainer/trainer.h"

#include <ATen/ops/zeros.h>

#include <cmath>

#include "common/phases.h"
#include "optim/schedule.h"
#include "trainer/divergence.h"

namespace drover {

Trainer::Trainer(const Job& job, Model& model, Objective& objective, World& world,
                 Collective& collective)
    : job_(job),
      parameters_(model.parameters),
      objective_(objective),
      world_(world),
      collective_(collective),
      optimizer_(job.optimizer(), job.kernels(), parameters_) {
  if (job.reproducible()) exact_.emplace(parameters_.gradients().numel());
}

absl::StatusOr<StepReport> Trainer::Step(int64_t step, std::span<const Batch> batches,
                                         std::span<const uint64_t> step_counts,
                                         const Progress& progress) {
  ASSIGN_OR_RETURN(const at::Tensor sums, SumGradients(step, batches, step_counts, progress));
  ASSIGN_OR_RETURN(StepReport report, Measure(sums, step_counts));
  progress(USE_OPTIMIZER, batches.size());
  report.set_step(step);
  report.set_learning_rate(LearningRate(job_, step));
  report.set_grad_norm(optimizer_.GradientNorm());
  if (PhaseOf(job_, step).restart_bias_correction() && LocateStep(job_, step).steps_before == 0) {
    state_.set_updates(0);
  }

  // All ranks now see the same numbers, so either all skip or none does.
  report.set_skipped(!std::isfinite(report.loss()) || !std::isfinite(report.grad_norm()));
  RETURN_IF_ERROR(WatchForDivergence(job_, report, state_));
  if (report.skipped()) return report;

  state_.set_updates(state_.updates() + 1);
  const std::vector<float> trust_ratios =
      optimizer_.Update(report.learning_rate(), report.grad_norm(), state_.updates());
  report.mutable_trust_ratios()->Assign(trust_ratios.begin(), trust_ratios.end());
  return report;
}

absl::StatusOr<at::Tensor> Trainer::SumGradients(int64_t step, std::span<const Batch> batches,
                                                 std::span<const uint64_t> step_counts,
                                                 const Progress& progress) {
  progress(USE_OPTIMIZER, 0);
  const at::Tensor& gradients = parameters_.gradients().zero_();
  at::Tensor sums = at::zeros({std::ssize(step_counts)}, gradients.options().dtype(at::kDouble));
  for (size_t i = 0; i < batches.size(); ++i) {
    progress(USE_COMPUTE, i);
    const at::Tensor own = objective_.AddGradients(batches[i], step_counts);
    if (exact_) exact_->Take(gradients, PhaseOf(job_, step).global_batch());
    // Doubles add multiples of 2^-20 exactly, up to 2^33.
    sums.add_(exact_ ? own.mul(0x1p20).round_().div_(0x1p20) : own);
  }
  sums = sums.cpu();  // Waits for the device, so that its work is not taken for waiting on peers.
  progress(USE_PEERS, batches.size());
  RETURN_IF_ERROR(collective_.AllReduceSum(exact_ ? exact_->units() : gradients));
  if (exact_) exact_->MoveTo(gradients);
  return sums;
}

absl::StatusOr<StepReport> Trainer::Measure(const at::Tensor& sums,
                                            std::span<const uint64_t> counts) {
  std::vector<double> tally(sums.data_ptr<double>(), sums.data_ptr<double>() + sums.numel());
  RETURN_IF_ERROR(world_.Sum(std::span(tally)));
  tally.insert(tally.end(), counts.begin(), counts.end());

  StepReport report;
  const std::map<std::string, double> means = Means(objective_, tally);
  report.mutable_measures()->insert(means.begin(), means.end());
  for (const auto& [name, weight] : objective_.measures()) {
    if (weight != 0 && means.contains(name))
      report.set_loss(report.loss() + (weight * means.at(name)));
  }
  return report;
}

absl::StatusOr<Evaluation> Trainer::Evaluate(int64_t step, std::span<const Batch> batches,
                                             const Progress& progress) {
  std::vector<double> tally = EmptyTally(objective_);
  for (size_t i = 0; i < batches.size(); ++i) {
    progress(USE_EVALUATION, i);
    AddToTally(objective_, batches[i], tally);
  }
  progress(USE_PEERS, batches.size());
  RETURN_IF_ERROR(world_.Sum(std::span(tally)));
  Evaluation evaluation;
  evaluation.set_step(step);
  const std::map<std::string, double> means = Means(objective_, tally);
  evaluation.mutable_measures()->insert(means.begin(), means.end());
  return evaluation;
}

}  // namespace drover
