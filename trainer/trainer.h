#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "cluster/collective/collective.h"
#include "coordinator/protocol.pb.h"
#include "optim/optimizer.h"
#include "trainer/model/model.h"
#include "trainer/objective/objective.h"

namespace drover {

// One rank's part in optimizer steps and evaluations. Every rank must make the same calls, though
// any may have no batch at all.
class Trainer {
 public:
  // The arguments must outlive this object.
  Trainer(const Job& job, Model& model, Objective& objective, World& world, Collective& collective);

  // Gets the number of batches done: before each, and once more before waiting for the other ranks.
  using Progress = std::function<void(size_t)>;

  // `step_counts` are the objective's counts over all ranks. Fails on every rank once too many
  // steps in a row were not finite.
  absl::StatusOr<StepReport> Step(int64_t step, std::span<const Batch> batches,
                                  std::span<const uint64_t> step_counts, const Progress& progress);

  // Changes nothing that later steps depend on.
  absl::StatusOr<Evaluation> Evaluate(int64_t step, std::span<const Batch> batches,
                                      const Progress& progress);

  const Moments& moments() const { return optimizer_.moments(); }
  TrainerState& state() { return state_; }

 private:
  // Sums `sums` over the ranks, and reports the loss and the measures.
  absl::StatusOr<StepReport> Measure(const at::Tensor& sums, std::span<const uint64_t> counts);

  const Job& job_;
  Parameters& parameters_;
  Objective& objective_;
  World& world_;
  Collective& collective_;
  Optimizer optimizer_;
  TrainerState state_;
};

}  // namespace drover
