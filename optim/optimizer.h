#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/job/job.pb.h"
#include "device/compute.h"
#include "optim/update.h"

namespace drover {

// LAMB or AdamW, with clipping by the global norm. update_rule.h has the formulas.
class Optimizer {
 public:
  // `parameters` must outlive this object.
  Optimizer(OptimizerConfig config, const Compute& compute, Parameters& parameters);
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;

  // Makes update number `t`, counting from 1, from gradients that are `loss_scale` times too large.
  // It changes nothing if they, or any of the `losses` on the device, are not finite. Afterwards
  // the gradients are unspecified. It does not wait for a GPU.
  void Update(double learning_rate, int64_t t, double loss_scale = 1,
              const at::Tensor& losses = {});

  struct Outcome {
    bool skipped = false;
    double gradient_norm = 0;
    std::vector<float> trust_ratios;  // LAMB's, for the tensors that have one.
  };

  // The outcome of the latest update, which there must have been, as one fp64 vector on the device.
  // ParseOutcome takes a copy of that on the host.
  at::Tensor PackOutcome() const;
  Outcome ParseOutcome(std::span<const double> packed) const;

  const Moments& moments() const { return moments_; }

 private:
  UpdateRule RuleFor(double learning_rate, int64_t t) const;

  OptimizerConfig config_;
  Parameters& parameters_;
  Moments moments_;
  std::unique_ptr<Updater> updater_;

  // Of the latest update, on the device.
  at::Tensor norm_;
  at::Tensor scale_;  // What the gradient was multiplied by, or NaN if it was skipped.
  at::Tensor ratios_;
};

}  // namespace drover
