#pragma once

#include <vector>

#include "trainer/model/encoder.h"
#include "trainer/objective/objective.h"

namespace drover {

// An objective that runs a model's encoder. Scoring and training take the same way through Learn.
class EncoderObjective : public Objective {
 public:
  const std::vector<Measure>& measures() const final { return measures_; }
  at::Tensor Score(const Batch& batch) final { return Run(batch, {}, nullptr); }
  at::Tensor AddGradients(const Batch& batch, std::span<const uint64_t> step_counts,
                          const PassOptions& how) final {
    return Run(batch, step_counts, &how);
  }

 protected:
  // One batch's way through the objective.
  struct LossContext {
    Pass pass;
    at::Tensor sums;             // By measure.
    std::vector<double> scales;  // By measure: the factor of its sum in the loss.

    void Record(int measure, const at::Tensor& values) const {
      sums[measure] = values.sum(at::kDouble);
    }
  };

  // `model` must outlive this object.
  EncoderObjective(const Model& model, std::vector<Measure> measures)
      : encoder_(model),
        measures_(std::move(measures)),
        compute_(model.compute),
        workspace_(compute_.device) {}

  // Records the batch's sums and, in training, adds the gradient of their total, each times its
  // scale. It must record only what Count has counted.
  virtual void Learn(LossContext& context) = 0;

  // For Predict.
  Pass ForwardPass(const Batch& batch) { return {compute_, workspace_, batch}; }

  Encoder encoder_;
  std::vector<Measure> measures_;

 private:
  // Scores if `how` is null, and `step_counts` then empty.
  at::Tensor Run(const Batch& batch, std::span<const uint64_t> step_counts, const PassOptions* how);

  const Compute& compute_;
  Workspace workspace_;
};

}  // namespace drover
