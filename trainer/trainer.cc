#include "trainer/trainer.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>

#include <cmath>
#include <numeric>

#include "artifacts/cost_model.h"
#include "artifacts/growth.h"
#include "common/job/phases.h"
#include "device/trace_range.h"
#include "optim/loss_scale.h"
#include "optim/schedule.h"
#include "trainer/divergence.h"
#include "trainer/kernels/orthogonalize.h"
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
      muon_work_(DivideMuonWork(job, world.size())),
      exact_sum_(job.reproducible() ? std::optional(ExactSum(model.compute, gradients().numel()))
                                    : std::nullopt),
      order_(model.config, DefersWeightGradients(job)),
      all_reduce_(collective, exact_sum_ ? exact_sum_->fixed_point_sum() : gradients(), order_) {}

absl::StatusOr<StepReport> Trainer::Step(int64_t step, std::span<const Batch> batches,
                                         std::span<const uint64_t> step_counts,
                                         const Progress& progress,
                                         const std::function<void()>& while_waiting) {
  BeginStep(step);
  at::Tensor sums = at::zeros({std::ssize(step_counts)}, gradients().options().dtype(at::kDouble));

  const PassOptions first_options = OptionsFor(/*is_last=*/batches.size() == 1);
  RETURN_IF_ERROR(BeginObjectiveStep(batches, &first_options, progress));
  for (size_t i = 0; i < batches.size(); ++i) {
    progress(TIME_CATEGORY_COMPUTE, i);
    sums.add_(AddGradients(step, batches[i], step_counts, /*is_last=*/i + 1 == batches.size()));
  }
  all_reduce_.StartRest();
  collective_.Start(sums);
  const auto report_progress = [&](TimeCategory category) { progress(category, batches.size()); };
  ASSIGN_OR_RETURN(const AsyncDownload results,
                   AllReduceAndUpdate(step, sums, report_progress, while_waiting));

  // All ranks see the same sums and gradient norm, so either all skipped the update or none did.
  StepReport report = Report(step, results.Wait(), step_counts);
  AdjustLossScale(report);
  RETURN_IF_ERROR(CheckForDivergence(job_, report, state_));
  if (!report.skipped()) state_.set_updates(state_.updates() + 1);
  return report;
}

void Trainer::UseLayersOf(int64_t step) {
  if (LayersAt(job_, step) == model_.active_layers) return;
  model_.active_layers = LayersAt(job_, step);
  muon_work_ = DivideMuonWork(job_, world_.size(), PhaseOf(job_, std::max<int64_t>(1, step)));
}

void Trainer::GrowDepth(int layers, int new_layers) {
  for (const auto& [from, to] : StackingCopies(model_.config, layers, new_layers)) {
    for (const at::Tensor& buffer :
         {model_.parameters.weights(), moments().first, moments().second}) {
      PartOf(buffer, to).copy_(PartOf(buffer, from));
    }
  }
  model_.parameters.RefreshComputeWeights();
}

void Trainer::BeginStep(int64_t step) {
  if (const int before = LayersAt(job_, step - 1); before < LayersAt(job_, step))
    GrowDepth(before, LayersAt(job_, step));
  UseLayersOf(step);
  const Phase& phase = PhaseOf(job_, step);
  if (phase.restart_bias_correction() && LocateStep(job_, step).steps_before == 0) {
    state_.set_updates(0);
  }
  if (model_.compute.dtype != at::kHalf) {
    state_.clear_loss_scale();
  } else if (state_.loss_scale() == 0) {
    state_.set_loss_scale(
        LossScale::ForTokensPerStep(int64_t{phase.length()} * phase.global_batch()).value);
  }
}

PassOptions Trainer::OptionsFor(bool is_last) {
  PassOptions options{.loss_scale = loss_scale(), .recompute = job_.recompute()};
  if (is_last && world_.size() > 1 && OverlapsAllReduce(job_)) {
    options.order = &order_;
    options.on_stage = [this](int stage) { all_reduce_.StartThrough(stage); };
  }
  return options;
}

absl::Status Trainer::BeginObjectiveStep(std::span<const Batch> batches,
                                         const PassOptions* first_options,
                                         const Progress& progress) {
  const TimeCategory work =
      first_options == nullptr ? TIME_CATEGORY_EVALUATION : TIME_CATEGORY_COMPUTE;
  // Each row is zero on all ranks but one, so an all-reduce copies it.
  const auto gather = [&](const at::Tensor& own) -> absl::StatusOr<GatheredRows> {
    if (world_.size() == 1) return GatheredRows{own};
    progress(TIME_CATEGORY_PEERS, 0);
    std::vector<uint64_t> counts(world_.size());
    counts[world_.rank()] = own.size(0);
    RETURN_IF_ERROR(world_.AllReduceSum(std::span(counts)));
    const auto rows_before = [&](int rank) {
      return static_cast<int64_t>(std::reduce(counts.begin(), counts.begin() + rank));
    };
    GatheredRows rows{.all = own.new_zeros({rows_before(world_.size()), own.size(1)}),
                      .first_own = rows_before(world_.rank())};
    rows.all.narrow(0, rows.first_own, own.size(0)).copy_(own);
    if (rows.all.numel() > 0) RETURN_IF_ERROR(collective_.AllReduceSum(rows.all));
    progress(work, 0);
    return rows;
  };
  return objective_.BeginStep({.batches = batches,
                               .first_options = first_options,
                               .on_batch = [&](size_t i) { progress(work, i); },
                               .gather = gather});
}

at::Tensor Trainer::AddGradients(int64_t step, const Batch& batch,
                                 std::span<const uint64_t> step_counts, bool is_last) {
  const TraceRange trace_range("micro-batch");
  at::Tensor sums = objective_.AddGradients(batch, step_counts, OptionsFor(is_last));
  if (!exact_sum_) return sums;
  exact_sum_->Accumulate(gradients(), PhaseOf(job_, step).global_batch());
  // Rounding makes the metrics' sums independent of the order of addition, because doubles add
  // multiples of 2^-20 exactly up to 2^33.
  return sums.mul(0x1p20).round_().div_(0x1p20);
}

absl::StatusOr<AsyncDownload> Trainer::AllReduceAndUpdate(
    int64_t step, const at::Tensor& sums, const std::function<void(TimeCategory)>& progress,
    const std::function<void()>& while_waiting) {
  const StreamEvent computed(model_.compute.device);

  // On a GPU, the update is queued behind the all-reduce before the host waits for anything. The
  // reference optimizer is the exception: it reads values back from the device, so it would wait
  // for a dead peer with no deadline.
  std::optional<AsyncDownload> queued;
  if (!model_.compute.reference && collective_.QueueWait()) {
    ASSIGN_OR_RETURN(queued, Update(step, sums, /*queued=*/true));
  }
  computed.Wait();
  progress(TIME_CATEGORY_PEERS);
  if (queued) while_waiting();
  {
    const TraceRange trace_range("wait for the all-reduce");
    RETURN_IF_ERROR(collective_.Wait());
  }
  if (!queued) while_waiting();
  progress(TIME_CATEGORY_OPTIMIZER);
  if (queued) return *std::move(queued);
  return Update(step, sums, /*queued=*/false);
}

absl::StatusOr<AsyncDownload> Trainer::Update(int64_t step, const at::Tensor& sums, bool queued) {
  const TraceRange trace_range("update");
  if (exact_sum_) exact_sum_->MoveTo(gradients());
  optimizer_.Update(LearningRate(job_, step), state_.updates() + 1, loss_scale(), sums);
  if (!muon_work_.matrices.empty()) {
    RETURN_IF_ERROR(OrthogonalizeMomenta(queued));
    optimizer_.UpdateMuonMatrices();
  }
  AsyncDownload results(at::cat({sums, optimizer_.PackOutcome()}));
  // On a GPU, zeroing the gradient overlaps with the host's work of reporting this step and
  // starting the next.
  gradients().zero_();
  return results;
}

absl::Status Trainer::OrthogonalizeMomenta(bool queued) {
  const TraceRange trace_range("orthogonalize");
  for (const auto& [tensor, rank] : muon_work_.matrices) {
    const at::Tensor matrix = PartOf(gradients(), tensor);
    if (rank == world_.rank()) {
      Orthogonalize(model_.compute, matrix);
    } else {
      matrix.zero_();
    }
  }
  if (world_.size() == 1) return absl::OkStatus();
  // Each matrix is zero on all ranks but one, so an all-reduce copies it.
  for (const MuonWork::Matrix& matrix : muon_work_.matrices) {
    collective_.Start(PartOf(gradients(), matrix.tensor));
  }
  return queued && collective_.QueueWait() ? absl::OkStatus() : collective_.Wait();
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

  MetricAccumulator accumulator(objective_);
  accumulator.Add(results.first(counts.size()), counts);
  const std::map<std::string, double> means = accumulator.Means();
  report.mutable_metrics()->insert(means.begin(), means.end());
  report.set_loss(accumulator.Loss());
  return report;
}

void Trainer::AdjustLossScale(StepReport& report) {
  if (state_.loss_scale() == 0) return;
  report.set_loss_scale(state_.loss_scale());
  LossScale scale{.value = state_.loss_scale(), .steps = state_.steps_at_loss_scale()};
  if (!report.skipped()) {
    scale.AfterGoodStep();
  } else if (std::isfinite(report.loss())) {
    // Only a finite loss can mean an overflow, since the loss scale affects only the backward pass.
    report.set_overflowed(scale.AfterOverflow());
  }
  state_.set_loss_scale(scale.value);
  state_.set_steps_at_loss_scale(scale.steps);
}

absl::StatusOr<Evaluation> Trainer::Evaluate(int64_t step,
                                             std::span<const HeldoutBatches> data_sets,
                                             const Progress& progress) {
  UseLayersOf(step);
  Evaluation evaluation;
  evaluation.set_step(step);
  // For each metric, the total weight of the data sets that report it.
  std::map<std::string, double> weights;
  std::map<std::string, double> variances;
  size_t done = 0;
  for (const HeldoutBatches& set : data_sets) {
    MetricAccumulator accumulator(objective_);
    RETURN_IF_ERROR(BeginObjectiveStep(set.batches, /*first_options=*/nullptr, progress));
    for (const Batch& batch : set.batches) {
      progress(TIME_CATEGORY_EVALUATION, done++);
      accumulator.Score(batch);
    }
    progress(TIME_CATEGORY_PEERS, done);
    RETURN_IF_ERROR(
        accumulator.Combine([&](std::span<double> sums) { return world_.AllReduceSum(sums); }));
    for (const auto& [name, variance] : accumulator.Variances()) {
      variances[name] += set.weight * set.weight * variance;
    }
    for (const auto& [name, mean] : accumulator.Means()) {
      (*evaluation.mutable_metrics())[name] += set.weight * mean;
      weights[name] += set.weight;
    }
    evaluation.set_examples(evaluation.examples() + set.examples);
  }
  for (auto& [name, sum] : *evaluation.mutable_metrics()) sum /= weights[name];
  for (const auto& [name, variance] : variances) {
    (*evaluation.mutable_margins())[name] =
        kStandardErrorsFor95 * std::sqrt(variance) / weights[name];
  }
  return evaluation;
}

}  // namespace drover
