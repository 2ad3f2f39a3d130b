#pragma once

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
  // the other ranks, and before the update.
  using Progress = std::function<void(Use, size_t)>;

  // `step_counts` are the objective's counts over all ranks. Returns Diverged on every rank if
  // this step shows that training has.
  absl::StatusOr<StepReport> Step(int64_t step, std::span<const Batch> batches,
                                  std::span<const uint64_t> step_counts, const Progress& progress);

  // Changes nothing that later steps depend on.
  absl::StatusOr<Evaluation> Evaluate(int64_t step, std::span<const Batch> batches,
                                      const Progress& progress);

  const Moments& moments() const { return optimizer_.moments(); }
  TrainerState& state() { return state_; }

 private:
  const at::Tensor& gradients() const { return model_.parameters.gradients(); }
  double loss_scale() const { return std::max(1.0, state_.loss_scale()); }

  void BeginStep(int64_t step);

  // Computes this rank's gradient and measures' sums, and starts summing both over the ranks.
  // Returns the latter.
  at::Tensor StartSums(int64_t step, std::span<const Batch> batches,
                       std::span<const uint64_t> step_counts, const Progress& progress);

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
