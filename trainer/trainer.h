#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "cluster/collective/collective.h"
#include "coordinator/protocol.pb.h"
#include "optim/exact_sum.h"
#include "optim/optimizer.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"
#include "trainer/reduction.h"

namespace drover {

// One rank's part in optimizer steps and evaluations. Every rank must make the same calls, though
// any may have no batch at all.
class Trainer {
 public:
  // The arguments must outlive this object.
  Trainer(const Job& job, Model& model, Objective& objective, World& world, Collective& collective);

  // Is told what comes next, and how many batches are done: before each batch, before waiting for
  // the other ranks, and before clearing the gradient or updating.
  using Progress = std::function<void(Use, size_t)>;

  // Takes one optimizer step, or skips it if the loss or gradient is not finite. `step_counts` are
  // the objective's TrainingCounts, summed over all ranks. Returns Diverged on every rank if this
  // step shows that training has. After any other error, the worker must exit.
  absl::StatusOr<StepReport> Step(int64_t step, std::span<const Batch> batches,
                                  std::span<const uint64_t> step_counts, const Progress& progress);

  // Each measure's mean over all ranks' batches. Changes nothing that later steps depend on.
  absl::StatusOr<Evaluation> Evaluate(int64_t step, std::span<const Batch> batches,
                                      const Progress& progress);

  // With the model's weights, all that a checkpoint has to restore.
  const Moments& moments() const { return optimizer_.moments(); }
  TrainerState& state() { return state_; }

 private:
  const at::Tensor& gradients() const { return model_.parameters.gradients(); }
  double loss_scale() const { return std::max(1.0, state_.loss_scale()); }

  // Restarts bias correction where a phase asks for it, and gives fp16 its first loss scale.
  void BeginStep(int64_t step);

  // Adds one micro-batch's part of the gradient, and returns its measures' sums. The step's last
  // one starts reducing each part of the gradient as it finishes it.
  at::Tensor AddGradients(int64_t step, const Batch& batch, std::span<const uint64_t> step_counts,
                          bool is_last);

  // Waits for the gradient and `sums` to be summed over the ranks. Then clips and updates, unless
  // either is not finite.
  absl::Status UpdateOnceSummed(int64_t step, const at::Tensor& sums,
                                const std::function<void(Use)>& progress);
  void Update(int64_t step, const at::Tensor& sums);

  StepReport Report(int64_t step, const at::Tensor& sums, std::span<const uint64_t> counts) const;
  void AdjustLossScale(StepReport& report);

  const Job& job_;
  Model& model_;
  Objective& objective_;
  World& world_;
  Collective& collective_;
  Optimizer optimizer_;
  std::optional<ExactSum> exact_;  // In a reproducible run.
  GradientOrder order_;
  Reduction reduction_;
  TrainerState state_;
};

}  // namespace drover
