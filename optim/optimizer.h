// The optimizer that the trainer calls once for each step.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/job/job.pb.h"
#include "device/compute.h"
#include "optim/update.h"

namespace drover {

// LAMB, AdamW or Muon, with gradient clipping by the global norm. optim/update_rule.h has the
// formulas.
class Optimizer {
 public:
  // `parameters` must outlive this object.
  Optimizer(OptimizerConfig config, const Compute& compute, Parameters& parameters);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  // Applies update number `t`, counting from 1, after dividing the gradients by `loss_scale`. The
  // update is skipped, leaving the weights and moments unchanged, if any gradient or any element of
  // `losses` (an optional tensor on the device) is not finite. Afterwards the contents of the
  // gradient buffer are unspecified. The GPU backend does not synchronize with the host.
  void Update(double learning_rate, int64_t t, double loss_scale = 1,
              const at::Tensor& losses = {});

  // Muon's Update is only its first half, and leaves a Nesterov momentum in the gradient of each
  // Muon matrix. The caller orthogonalizes those in place, and then calls this.
  void UpdateMuonMatrices();

  // What one call of Update did.
  struct Outcome {
    bool skipped = false;
    // The global norm, without the loss scale and before clipping.
    double gradient_norm = 0;
    // LAMB's trust ratio for each tensor with weight decay. Empty for a skipped update.
    std::vector<float> trust_ratios;
  };

  // PackOutcome returns the outcome of the latest Update as one fp64 vector on the device, so that
  // the caller can fetch it asynchronously. ParseOutcome decodes a host copy of that vector.
  at::Tensor PackOutcome() const;
  Outcome ParseOutcome(std::span<const double> packed) const;

  const Moments& moments() const { return moments_; }

 private:
  UpdateRule RuleFor(double learning_rate, int64_t t) const;

  OptimizerConfig config_;
  Parameters& parameters_;
  Moments moments_;
  std::unique_ptr<Updater> updater_;

  UpdateRule rule_;  // That of the latest update.

  // The results of the latest update, on the device.
  at::Tensor norm_;
  // The factor that unscaled and clipped the gradient, or NaN if the update was skipped.
  at::Tensor scale_;
  at::Tensor ratios_;
};

}  // namespace drover
