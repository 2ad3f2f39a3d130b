// One optimizer step and one evaluation, under data parallelism.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "artifacts/muon_work.h"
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

// One rank's part in optimizer steps and evaluations. Every rank must make the same calls in the
// same order, even a rank that has no batches. Not thread-safe.
class Trainer {
 public:
  // The arguments must outlive this object. The model's gradient must be zero, and each step leaves
  // it zero again.
  Trainer(const Job& job, Model& model, Objective& objective, World& world, Collective& collective);

  // A callback that receives the kind of work that comes next and the number of finished batches.
  // It is called before each batch, before waiting for the other ranks, and before the update.
  using Progress = std::function<void(TimeCategory, size_t)>;

  // Takes one optimizer step on `batches`, or skips the update if the loss or gradient is not
  // finite. `step_counts` are the objective's TrainingCounts, summed over all ranks. Returns
  // Diverged on every rank if this step shows that training has diverged. After any other error,
  // the worker must exit.
  //
  // `while_waiting` is called once, as soon as it may run operations on the World. On a GPU, the
  // gradient all-reduce and the update are then still in progress.
  absl::StatusOr<StepReport> Step(
      int64_t step, std::span<const Batch> batches, std::span<const uint64_t> step_counts,
      const Progress& progress, const std::function<void()>& while_waiting = [] {});

  // Averages each metric over all ranks' batches of each data set, and returns the weighted mean of
  // those averages over the data sets. Changes nothing that later steps depend on.
  absl::StatusOr<Evaluation> Evaluate(int64_t step, std::span<const HeldoutBatches> data_sets,
                                      const Progress& progress);

  // The optimizer's moments and this state, with the model's weights, are all that a checkpoint has
  // to restore.
  const Moments& moments() const { return optimizer_.moments(); }
  TrainerState& state() { return state_; }

 private:
  const at::Tensor& gradients() const { return model_.parameters.gradients(); }
  double loss_scale() const { return std::max(1.0, state_.loss_scale()); }

  // Makes the model and Muon work on the layers that `step` runs.
  void UseLayersOf(int64_t step);

  // Fills the layers from `layers` to `new_layers`, and their moments, with copies of earlier ones.
  void GrowDepth(int layers, int new_layers);

  // Grows the model and restarts bias correction if a new phase asks for that, and sets the initial
  // fp16 loss scale.
  void BeginStep(int64_t step);

  // Returns a micro-batch's options. Those of the step's last one start each bucket's all-reduce as
  // soon as the bucket is final.
  PassOptions OptionsFor(bool is_last);

  // Calls Objective::BeginStep. `first_options` is null in an evaluation.
  absl::Status BeginObjectiveStep(std::span<const Batch> batches, const PassOptions* first_options,
                                  const Progress& progress);

  // Accumulates one micro-batch's gradient, and returns the fp64 sum of each metric, [metrics].
  at::Tensor AddGradients(int64_t step, const Batch& batch, std::span<const uint64_t> step_counts,
                          bool is_last);

  // Waits for the all-reduces of the gradient and of `sums`, and returns the result of Update.
  absl::StatusOr<AsyncDownload> AllReduceAndUpdate(
      int64_t step, const at::Tensor& sums, const std::function<void(TimeCategory)>& progress,
      const std::function<void()>& while_waiting);

  // Clips the gradient and updates the weights, unless the gradient or `sums` are not finite, and
  // then zeroes the gradient. The result is the step's only copy to the host: `sums`, followed by
  // the optimizer's packed outcome. If `queued`, the host does not wait for other ranks, and the
  // caller must do that later.
  absl::StatusOr<AsyncDownload> Update(int64_t step, const at::Tensor& sums, bool queued);

  // Orthogonalizes this rank's share of Muon's matrices, and gets the rest from the other ranks.
  absl::Status OrthogonalizeMomenta(bool queued);

  // Builds the step's report from the values that Update copied to the host.
  StepReport Report(int64_t step, std::span<const double> results,
                    std::span<const uint64_t> counts) const;

  // In fp16, updates the dynamic loss scale, and notes in `report` whether the step overflowed.
  void AdjustLossScale(StepReport& report);

  const Job& job_;
  Model& model_;
  Objective& objective_;
  World& world_;
  Collective& collective_;
  Optimizer optimizer_;
  MuonWork muon_work_;
  std::optional<ExactSum> exact_sum_;  // Set only in a reproducible run.
  GradientOrder order_;
  GradientAllReduce all_reduce_;
  TrainerState state_;
};

}  // namespace drover
