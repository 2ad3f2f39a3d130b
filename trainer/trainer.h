#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "cluster/collective/collective.h"
#include "coordinator/rpc/protocol.pb.h"
#include "device/stream.h"
#include "optim/exact_sum.h"
#include "optim/optimizer.h"
#include "trainer/gradient_all_reduce.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"
#include "trainer/step_input.h"

namespace drover {

// One rank's part in optimizer steps and evaluations. Every rank must make the same calls, though
// any may have no batch at all.
class Trainer {
 public:
  // The arguments must outlive this object. The model's gradient must be zero, as each step leaves
  // it.
  Trainer(const Job& job, Model& model, Objective& objective, World& world, Collective& collective);

  // Is told what comes next, and how many batches are done: before each batch, before waiting for
  // the other ranks, and before updating.
  using Progress = std::function<void(TimeCategory, size_t)>;

  // Takes one optimizer step, or skips it if the loss or gradient is not finite. `step_counts` are
  // the objective's TrainingCounts, summed over all ranks. Returns Diverged on every rank if this
  // step shows that training has. After any other error, the worker must exit.
  //
  // Any `meanwhile` is called once the world is free for it to use. A GPU is then still reducing
  // the gradient and updating the weights.
  absl::StatusOr<StepReport> Step(
      int64_t step, std::span<const Batch> batches, std::span<const uint64_t> step_counts,
      const Progress& progress, const std::function<void()>& meanwhile = [] {});

  // Each measure's mean over all ranks' batches of a data set, and then the weighted mean over the
  // data sets. Changes nothing that later steps depend on.
  absl::StatusOr<Evaluation> Evaluate(int64_t step, std::span<const HeldoutBatches> data_sets,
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

  // Waits for the gradient and `sums` to be summed over the ranks, and updates.
  absl::StatusOr<Download> UpdateOnceSummed(int64_t step, const at::Tensor& sums,
                                            const std::function<void(TimeCategory)>& progress,
                                            const std::function<void()>& meanwhile);

  // Clips and updates, unless the gradient or `sums` are not finite, and clears the gradient. The
  // result is all that the host reads of a step: `sums`, and then the optimizer's outcome.
  Download Update(int64_t step, const at::Tensor& sums);

  StepReport Report(int64_t step, std::span<const double> results,
                    std::span<const uint64_t> counts) const;
  void AdjustLossScale(StepReport& report);

  const Job& job_;
  Model& model_;
  Objective& objective_;
  World& world_;
  Collective& collective_;
  Optimizer optimizer_;
  std::optional<ExactSum> exact_;  // In a reproducible run.
  GradientOrder order_;
  GradientAllReduce all_reduce_;
  TrainerState state_;
};

}  // namespace drover
