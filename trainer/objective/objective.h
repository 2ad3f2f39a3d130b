// The interface between the training step and what is being learned.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "common/status.h"
#include "dataloader/batch.h"
#include "trainer/model/pass_options.h"
#include "trainer/objective/intervals.h"

namespace drover {

// A named quantity, such as a loss or an accuracy, that is reported as a sum divided by a count.
struct Metric {
  std::string name;
  double loss_weight = 0;  // The weight of the metric's mean in the total loss.
};

// The results of scoring one batch.
struct BatchScores {
  at::Tensor sums;  // Each metric's sum: fp64 [metrics], on the device.
  // For each metric, what each of the batch's examples adds to it. Empty for a metric that the
  // objective does not break down.
  std::vector<std::vector<ExampleScore>> by_example;
};

// The rows of a matrix from all ranks, in the order of the ranks.
struct GatheredRows {
  at::Tensor all;
  int64_t first_own = 0;
};

// One rank's part of a step or of an evaluation, for a loss that relates all its examples.
struct WholeStep {
  std::span<const Batch> batches;  // May be empty.
  // The options with which AddGradients will get the first batch. Null in an evaluation.
  const PassOptions* first_options = nullptr;
  std::function<void(size_t)> on_batch;  // Reports that work on that batch begins.
  // Gathers an fp32 matrix on the device, with one width on all ranks. Each must call it equally
  // often.
  std::function<absl::StatusOr<GatheredRows>(const at::Tensor&)> gather;
};

// Computes a batch's losses and other metrics as sums and counts, and their gradients. The training
// step knows nothing else about what is being learned. Not thread-safe.
class Objective {
 public:
  virtual ~Objective() = default;

  // Returns the metrics, in the order that all vectors of sums and counts use.
  virtual const std::vector<Metric>& metrics() const = 0;

  // Adds each metric's denominator for `batch`, such as its number of targets, to `counts`. These
  // go with AddGradients if `training`, and otherwise with Score. Counting needs no forward pass.
  virtual void Count(const Batch& batch, bool training, std::span<uint64_t> counts) const = 0;

  // Every rank calls this before it passes the batches of `step`, in order, to AddGradients or
  // Score.
  virtual absl::Status BeginStep(const WholeStep& /*step*/) { return absl::OkStatus(); }

  // Runs a forward pass without dropout.
  virtual BatchScores Score(const Batch& batch) = 0;

  // Replaces the negative log frequency of each token id, if a metric compares the model with
  // those.
  virtual void SetUnigramLosses(const std::vector<float>& /*losses*/) {}

  // Returns the model's predictions for `batch`, in fp32 on the device. Each subclass gives the
  // shape.
  virtual at::Tensor Predict(const Batch& batch) = 0;

  // Runs a forward pass with dropout and a backward pass, which adds to the model's gradient.
  // Returns the sums as in BatchScores. Each loss is divided by its count in `step_counts`,
  // which cover the whole step on all ranks, so the gradient does not depend on how the step is
  // split.
  virtual at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts,
                                  const PassOptions& options) = 0;
};

// Returns each metric's training count over `batches`. Summed over all ranks, these are the
// `step_counts` that AddGradients takes.
inline std::vector<uint64_t> TrainingCounts(const Objective& objective,
                                            std::span<const Batch> batches) {
  std::vector<uint64_t> counts(objective.metrics().size());
  for (const Batch& batch : batches) objective.Count(batch, /*training=*/true, counts);
  return counts;
}

}  // namespace drover
